/* Finds the types whose program has changed under unfinished instances, from one reload to the
 * next. It looks only at the file that `service` names, as each config found it. */
#pragma once

#include "host/base/context.h"

void program_changes_open(struct host *host);
void program_changes_close(struct host *host);

/* Call it when the host has a new config. It logs each such type, once the store has answered. */
void program_changes_review(struct host *host, const struct config *old);

/* Calls `done` when every review so far is complete, which may be at once. It gives `done` a new
 * array of the types that the last review found. */
void program_changes_await(struct host *host, void (*done)(void *context, json_t *types),
                           void *context);
