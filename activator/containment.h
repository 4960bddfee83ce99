/* Finds out when all of a worker's processes are gone. An instance may be given to another worker
 * only after that.
 *
 * Where the daemon may make cgroups beneath its own, each worker gets one, called its cell.
 * Elsewhere a cell is NULL, and each worker adopts its own orphans. An orphan that the activator
 * inherits must then have belonged to a dead worker. */
#pragma once

#include "activator/controllers.h"
#include "activator/run_folder.h"

#include <stdint.h>
#include <sys/types.h>

struct containment {
    char *cgroup; /* holds the cells; NULL without cgroups */
    int claim;    /* that folder, locked, which tells other daemons that it is in use */
    struct controllers controllers;
    uint64_t cells_made;
    pid_t *spared; /* errands, and children from before the exec of roused, such as `>(tee)` */
    size_t spared_count;
};

/* Returns only when what the last daemon left in its cgroups is gone. */
void containment_open(struct containment *containment, const struct run_folder *folder);
void containment_close(struct containment *containment);

/* Gives a new string and an open folder, or NULL and -1 without cgroups. */
bool containment_make_cell(struct containment *containment, const char *kind, char **cell, int *fd,
                           struct error *error);
void containment_kill_cell(const char *cell);

/* Removes the cell, or returns false while a process lives in it. */
bool containment_remove_cell(const char *cell);

/* Sends the signal `number`, which may be 0, to every child that `is_known` does not recognize, and
 * returns true if there was none. The activator inherits the children of those that die, so call it
 * again after reaping. */
bool containment_signal_orphans(const struct containment *containment, int number,
                                bool (*is_known)(pid_t child, void *context), void *context);

/* Keeps a child from being taken for an orphan, until it is reaped. */
void containment_spare(struct containment *containment, pid_t child);
void containment_reaped(struct containment *containment, pid_t child);
