/* Removes the folders of instances that have ended, one at a time. A child process does each
 * removal as the service's user. So a link that a workflow left cannot trick root into removing
 * something else, and a large folder does not block the activator. */
#pragma once

#include "activator/setup.h"

#include <sys/queue.h>

struct folder_remover {
    const struct setup *setup;
    STAILQ_HEAD(, removal) removals;
    size_t count;
    pid_t pid; /* works on the first removal; 0 if there is no child */
};

void folder_remover_open(struct folder_remover *remover, const struct setup *setup);
void folder_remover_remove(struct folder_remover *remover, const char *type, const char *name);
void folder_remover_reaped(struct folder_remover *remover, int status);

/* Drops the removals that are still queued. The next host will ask for them again. */
void folder_remover_close(struct folder_remover *remover);
