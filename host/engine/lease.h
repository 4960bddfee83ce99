/* This machine's owners in the store, and the lease that they live on. One write renews them all. A
 * machine that cannot renew ends its workers before any other may take their instances: the host
 * revokes their runs at three quarters of the lease, and the activator kills them at five sixths,
 * even if the host is stuck. */
#pragma once

#include "host/engine/worker.h"

void lease_open(struct host *host);
void lease_close(struct host *host);

/* Whether workers may be given runs. */
bool lease_holds(const struct host *host);

/* Registers the worker as an owner in the store. `pid` is the process that connected. */
void lease_add_owner(struct worker *worker, pid_t pid);

/* Unlocks all that the worker holds, so its processes must be gone. Does nothing a second time. */
void lease_drop_owner(struct worker *worker, const char *reason, bool blameless);
