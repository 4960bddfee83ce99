/* Describes schedules. */
#pragma once

#include "host/store/rules/sql.h"

/* Returns `schedules` of struct store_counts, as a new array. */
json_t *schedule_successes(struct transaction *tx);
