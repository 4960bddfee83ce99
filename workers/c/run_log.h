/* The lines that a run logs, sent as `log` requests. A flood is dropped and counted, so that it
 * neither holds up the worker's other runs nor piles up here. */
#pragma once

#include "workers/c/link.h"

#include <stddef.h>
#include <stdint.h>

/* It is ready once `link` and `token` are set. The rest is under the link's lock. */
struct run_log {
    struct link *link;
    const char *token;   /* of its run */
    int64_t since;       /* when the allowance was last renewed */
    size_t lines, bytes; /* spent of it */
    size_t dropped;
};

/* Where lines come from. Any field may be 0. */
struct run_log_source {
    const char *level;
    const char *stream; /* "stdout", or NULL for stderr and a logger */
    const char *path;   /* of the step or branch, where the worker knows it and not the handle */
    int64_t handle;     /* of the step or branch that wrote them */
};

/* Without the lock. The last line need not end in a newline. While there is no host the lines wait
 * for the next, up to the link's bound. */
void run_log_add(struct run_log *log, struct run_log_source source, const char *lines, size_t size);

/* Without the lock: says how many lines have been dropped, if any. */
void run_log_report_dropped(struct run_log *log);
