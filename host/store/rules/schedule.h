/* Schedules. The store does not read cron expressions. It records how far each schedule has got,
 * and lets only one machine move it on to each time. */
#pragma once

#include "host/store/rules/state.h"

/* The time for which a schedule started the instance, or 0. */
int64_t schedule_time(struct transaction *tx, const struct state *state);

/* Records that a schedule's instance has just finished, or been retried. */
void schedule_follow(struct transaction *tx, const struct state *state);

/* Returns `schedules` of struct store_counts, as a new array. */
json_t *schedule_successes(struct transaction *tx);
