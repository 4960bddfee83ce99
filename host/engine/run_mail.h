/* Fetches the mail and the operators' commands that reach a loaded instance in the store, and gives
 * them to its run. */
#pragma once

#include "host/engine/run.h"

/* Sets up `run->mail` for a run that was loaded at `signal`. */
void run_mail_begin(struct run *run, int64_t signal);

/* Asks the store what has reached the run since its last signal. */
void run_mail_fetch(struct run *run);

/* A commit of this machine has touched an instance. */
void run_mail_notice(struct host *host, const struct store_notice *notice);

/* The poll has found the latest signal of an instance that this machine holds. */
void run_mail_polled(struct host *host, const struct store_held *held);
