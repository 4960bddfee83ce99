/* Removes the folders of instances that have ended, one at a time. Each is removed by a child that
 * is the service's user, so nothing that a workflow left there can misdirect root, and a large
 * folder holds nothing up. */
#pragma once

#include "activator/setup.h"

#include <sys/queue.h>

struct folder_remover {
    const struct setup *setup;
    STAILQ_HEAD(, removal) removals;
    pid_t pid; /* does the first removal; 0 if there is no child */
};

void folder_remover_open(struct folder_remover *remover, const struct setup *setup);
void folder_remover_remove(struct folder_remover *remover, const char *type, const char *name);
void folder_remover_reaped(struct folder_remover *remover, int status);

/* Gives up what is left, which the next host will ask for again. */
void folder_remover_close(struct folder_remover *remover);
