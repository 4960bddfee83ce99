/* Starts the instances that the config's schedules call for. Every machine tries each time, and the
 * store lets one of them through. */
#pragma once

#include "host/base/context.h"

void schedule_open(struct host *host);
void schedule_close(struct host *host);

/* Takes up a new config, acts on what is due, and sets the timer for the rest. */
void schedule_review(struct host *host);

/* The same, when the wall clock may have been stepped. */
void schedule_poll(struct host *host);
