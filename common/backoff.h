/* Exponential back-off with jitter, for steps, crashed instances and services that do not start. */
#pragma once

#include <stdint.h>

/* The wait after failure number `failures` (from 1): `first` doubled each time, at most `longest`,
 * less up to a fifth as chosen by `random`. */
int64_t backoff_delay(int64_t first, int64_t longest, int64_t failures, uint64_t random);
