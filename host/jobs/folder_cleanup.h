/* Has the activator remove the folders (`rouse dir`) of instances that have completed or been
 * deleted. The store lists each until that is done, so a crash leaves none behind. */
#pragma once

#include "host/base/context.h"

void folder_cleanup_open(struct host *host);
void folder_cleanup_close(struct host *host);

/* The store has some to list. */
void folder_cleanup_now(struct host *host);

void folder_cleanup_removed(struct host *host, const char *name);
