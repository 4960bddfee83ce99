/* Brings loaded instances the mail and commands that reach them in the store. */
#pragma once

#include "host/base/context.h"
#include "host/store/operation.h"

/* A local commit touched an instance. */
void run_mail_notice(struct host *host, const struct store_notice *notice);

/* A poll found this to be the instance's latest signal. */
void run_mail_polled(struct host *host, const struct store_held *held);
