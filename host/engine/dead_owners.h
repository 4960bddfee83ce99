/* After a restart, frees the instances that this machine's earlier owners held, as soon as their
 * processes are proved gone. Where there is no proof, the owner's lease is left to lapse. */
#pragma once

#include "host/base/context.h"

void dead_owners_open(struct host *host);
void dead_owners_close(struct host *host);

/* Names this host and its worker `pid`, so that a later daemon can prove them gone. Returns a new
 * string. */
char *dead_owners_describe(const struct host *host, pid_t pid);

/* Names this host alone in the same way. */
char *dead_owners_describe_host(const struct host *host);

enum dead_owners_verdict {
    DEAD_OWNERS_UNKNOWN, /* it is on another computer, or in another container */
    DEAD_OWNERS_ALIVE,
    DEAD_OWNERS_GONE,
};

/* Says whether a host that was named so is still running. */
enum dead_owners_verdict dead_owners_judge(const struct host *host, const char *process);
