/* What this host has counted and timed since it started. Times are in microseconds. */
#pragma once

#include <stdint.h>

#define TALLY_BOUNDS 16

/* The upper bounds of every histogram's buckets, but the last, which has none. */
extern const int64_t tally_bounds[TALLY_BOUNDS];

struct tally_times {
    int64_t buckets[TALLY_BOUNDS + 1]; /* each counts only what fell in it */
    int64_t count, sum;
};

/* Of one service type. */
struct tally {
    int64_t runs, completed, failed, cancelled;
    int64_t failed_tries, failed_starts, run_crashes, worker_crashes, lost_leases;
    struct tally_times cold_starts, tries;
};

/* Of the store. */
struct tally_store {
    int64_t reclaimed;
    struct tally_times commits;
};

void tally_time(struct tally_times *times, int64_t duration);
