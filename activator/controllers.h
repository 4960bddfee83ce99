/* Makes a controller's files appear in the cells. For that the daemon's own cgroup must hand the
 * controller down, which the kernel allows only once no process is left in it. So the daemon first
 * moves into a leaf beside the cells. */
#pragma once

#include "common/error.h"

enum controller {
    CONTROLLER_MEMORY,
    CONTROLLER_CPU,
    CONTROLLER_PIDS,
    CONTROLLER_COUNT,
};

/* A zeroed one has changed nothing. */
struct controllers {
    bool enabled[CONTROLLER_COUNT];
    bool moved;
};

/* `cgroup` holds the cells and is a child of the daemon's own; NULL if there is none. */
bool controllers_enable(struct controllers *controllers, const char *cgroup,
                        enum controller controller, struct error *error);

/* Moves back, so that `cgroup` can be removed and the daemon's own can take processes again. */
void controllers_restore(struct controllers *controllers, const char *cgroup);
