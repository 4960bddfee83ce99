/* Removes the folders of instances that have ended, one at a time. Each is removed by a child that
 * is the service's user, so nothing that a workflow left there can misdirect root, and a large
 * folder holds nothing up. */
#pragma once

#include "activator/setup.h"

#include <sys/queue.h>

struct janitor {
    const struct setup *setup;
    STAILQ_HEAD(, chore) chores;
    pid_t pid; /* does the first chore; 0 if there is no child */
};

void janitor_open(struct janitor *janitor, const struct setup *setup);
void janitor_remove(struct janitor *janitor, const char *type, const char *name);
void janitor_reaped(struct janitor *janitor, int status);

/* Gives up what is left, which the next host will ask for again. */
void janitor_close(struct janitor *janitor);
