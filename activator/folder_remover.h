/* Removes the folders of instances that have ended, one at a time for each type. An errand does
 * each removal as the service's user. So a link that a workflow left cannot trick root into
 * removing something else, and a large folder does not block the activator. */
#pragma once

#include "activator/setup.h"

#include <sys/queue.h>

struct folder_remover {
    const struct setup *setup;
    LIST_HEAD(, removal_line) lines;
};

void folder_remover_open(struct folder_remover *remover, const struct setup *setup);
void folder_remover_remove(struct folder_remover *remover, const char *type, const char *name);

/* Reports the removals that have ended, and begins the next. */
void folder_remover_review(struct folder_remover *remover);

/* Drops the removals that are still queued. The next host will ask for them again. */
void folder_remover_close(struct folder_remover *remover);
