/* Has the activator remove the folders (`rouse dir`) of instances that have completed or been
 * deleted. The store lists each folder until it has been removed, so a crash leaves none behind. */
#pragma once

#include "host/base/context.h"

void folder_cleanup_open(struct host *host);
void folder_cleanup_close(struct host *host);

/* Asks the store which folders are to be removed. Call it when the store has said that there are
 * some. */
void folder_cleanup_now(struct host *host);

void folder_cleanup_removed(struct host *host, const char *name);
