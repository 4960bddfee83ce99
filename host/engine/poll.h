/* The looks at the store that are enough by themselves, whatever hints are lost: for runnable
 * instances, for expired locks, and for mail and commands that loaded instances have not been
 * given.
 */
#pragma once

#include "host/base/context.h"

/* Registers the generic host, and begins to poll. */
void poll_open(struct host *host);
void poll_close(struct host *host);

/* Query-activatable: looks now, unless a look is under way. */
void poll_now(struct host *host);

/* After a reload. */
void poll_reconfigure(struct host *host);
