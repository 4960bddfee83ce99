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
    bool launching; /* its thread holds the sweeper's lock until the command is noted */
    /* Under the sweeper's lock: */
    LIST_ENTRY(sweep) siblings;
    pid_t command;                /* the script or undo that is running, or 0 */
    struct process_tree stopping; /* these have their grace, so other runs' sweeps spare them */
    char *leftovers;              /* the first few that were killed, in words */
    size_t leftover_count;
};

/* What the worker's runs share. */
struct sweeper {
    bool kin_are_listed; /* see common/kin.h */
    pthread_mutex_t lock;
    LIST_HEAD(, sweep) sweeps;
};

void sweep_open(struct sweeper *sweeper, struct sweep *sweep);
void sweep_close(struct sweeper *sweeper, struct sweep *sweep);

/* Where the kernel does not list each thread's children, these keep other runs' sweeps from taking
 * a run's command for an orphan. Call the first before it starts. Call the second with its pid as
 * soon as it has, and with 0 once it has been reaped or has failed to start. */
void sweep_before_command(struct sweeper *sweeper, struct sweep *sweep);
void sweep_note_command(struct sweeper *sweeper, struct sweep *sweep, pid_t pid);

/* Sends SIGTERM to those of the processes under `root` that have not had it, and returns whether
 * any is still at work. Call it again and again until it returns false or the grace is over.
 *
 * A `rouse` call and the processes above it get no signal: the call never returns, so the script
 * cannot take the stop for a failure, and they go on passing stderr up until the sweep. */
bool sweep_ask(struct sweeper *sweeper, struct sweep *sweep, pid_t root);

/* Once the script has been reaped, kills all that is left of it. Returns a new sentence that names
 * the leftovers which the run's end has killed, or NULL. */
char *sweep_finish(struct sweeper *sweeper, struct sweep *sweep);
