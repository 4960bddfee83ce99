/* Ends the processes of a run, and says which of them a successful step had left behind.
 *
 * A live script adopts its own orphans, so whatever has fallen to the worker belongs to one that
 * has ended. The worker must be a subreaper, and its main thread must start nothing. */
#pragma once

#include "common/process_tree.h"

#include <pthread.h>
#include <sys/queue.h>

/* One run's part. It is ready once `file` is set: see common/run_file.h. */
struct sweep {
    int file;
    /* Under the sweeper's lock: */
    LIST_ENTRY(sweep) siblings;
    struct process_tree stopping; /* these have their grace, so other runs' sweeps spare them */
    char *leftovers;              /* the first few that were killed, in words */
    size_t leftover_count;
};

/* What the worker's runs share. */
struct sweeper {
    pthread_mutex_t lock;
    LIST_HEAD(, sweep) sweeps;
};

void sweep_open(struct sweeper *sweeper, struct sweep *sweep);
void sweep_close(struct sweeper *sweeper, struct sweep *sweep);

/* Sends SIGTERM to those of the processes under `root` that have not had it, and returns whether
 * any is still at work. Call it again and again until it returns false or the grace is over.
 *
 * A `rouse` call and the processes above it get no signal: the call never returns, so the script
 * cannot take the stop for a failure, and they go on passing stderr up until the sweep. */
bool sweep_ask(struct sweeper *sweeper, struct sweep *sweep, pid_t root);

/* Once the script has been reaped, kills all that is left of it. Returns a new sentence that names
 * the leftovers which the run's end has killed, or NULL. */
char *sweep_finish(struct sweeper *sweeper, struct sweep *sweep);
