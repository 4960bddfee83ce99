/* One run in a worker, from the `run` push to `finish` or `ended`. */
#pragma once

#include "common/frame.h"
#include "workers/c/run_log.h"
#include "workers/c/session.h"

#include <stdatomic.h>
#include <sys/queue.h>

struct run {
    struct session *session;
    struct frame push; /* its payload is the input, and it owns these strings */
    const char *token, *instance, *type;
    int64_t fence;
    int64_t scheduled_at; /* or 0 */
    bool replaying;
    atomic_bool stopped; /* unloaded or abandoned: nothing more is sent but `ended` */
    bool finished;
    /* Under the link's lock: */
    const char *ending; /* "crash", "fault" or NULL, with `reason` */
    char *reason;
    int stop_fd;
    struct run_log log;
    LIST_HEAD(, exchange) exchanges;
};

/* For the reading thread, with the lock. run_begin() takes the contents of `push`. */
void run_begin(struct session *session, struct frame *push);
void run_unload(struct session *session, const char *token);

/* The rest are for the run's threads, without the lock. */

/* Stops the run unasked. `ending` is "crash" or "fault". */
void run_abandon(struct run *run, const char *ending, const char *reason);

/* A descriptor of the run's that becomes readable once it is stopped, or -1. */
int run_stop_fd(struct run *run);

/* How a piece of user code went. `message` may be NULL, and any bytes. */
struct run_outcome {
    int status;
    const char *message;
    const struct blob *output;
    bool final, certain;
    bool own; /* the failure is not that of its last call, passed on */
};

/* Answers the directive that carried `handle`. */
void run_end(struct run *run, int64_t handle, const struct run_outcome *outcome);

/* Sends the workflow's outcome, and calls `undo` for each directive that answers it. */
void run_finish(struct run *run, const struct run_outcome *outcome,
                void (*undo)(const struct frame *directive, void *argument), void *argument);
