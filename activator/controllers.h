/* Enables the cgroup controllers (memory, cpu and pids) in the workers' cells. The daemon's own
 * cgroup must enable each for its children, and the kernel allows that only in a cgroup without
 * processes. So the daemon first moves into a leaf cgroup beside the cells. */
#pragma once

#include "common/error.h"

enum controller {
    CONTROLLER_MEMORY,
    CONTROLLER_CPU,
    CONTROLLER_PIDS,
    CONTROLLER_COUNT,
};

/* What has been changed, so that it can be undone. It starts zeroed. */
struct controllers {
    bool enabled[CONTROLLER_COUNT];
    bool moved;
};

const char *controllers_name(enum controller controller);

/* `cgroup` holds the cells and is a child of the daemon's own; NULL if there is none. */
bool controllers_enable(struct controllers *controllers, const char *cgroup,
                        enum controller controller, struct error *error);

/* Moves the daemon back to its own cgroup, so that `cgroup` can be removed and the daemon's own can
 * hold processes again. */
void controllers_restore(struct controllers *controllers, const char *cgroup);
