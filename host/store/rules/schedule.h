/* Schedules. The store knows no cron: it keeps how far each has got, and lets that move on once. */
#pragma once

#include "host/store/rules/state.h"

/* The time for which a schedule started the instance, or 0. */
int64_t schedule_time(struct transaction *tx, const struct state *state);

/* For a schedule's instance that has just finished, or been retried. */
void schedule_follow(struct transaction *tx, const struct state *state);

/* A new array, as store_counts has it. */
json_t *schedule_successes(struct transaction *tx);
