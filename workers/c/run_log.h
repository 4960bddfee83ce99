/* What a run has to say, sent as `log` requests. A flood is dropped and counted, so that it neither
 * holds up the worker's other runs nor piles up here. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct run;

/* A run's, under the link's lock. Zeroed, it is ready. */
struct run_log {
    int64_t since;       /* when the allowance was last renewed */
    size_t lines, bytes; /* spent of it */
    size_t dropped;
};

/* Without the lock. The last line need not end in a newline. `level` may be NULL. */
void run_log_add(struct run *run, const char *level, const char *lines, size_t size);

/* Without the lock: says how many lines have been dropped, if any. */
void run_log_report_dropped(struct run *run);
