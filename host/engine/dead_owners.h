/* After a restart, frees what this machine's earlier owners held, without waiting out their lease,
 * once their processes are proved gone. The others are left to lapse. */
#pragma once

#include "host/base/context.h"

void dead_owners_open(struct host *host);
void dead_owners_close(struct host *host);

/* What a later daemon needs for that proof about the worker `pid` of this host. A new string. */
char *dead_owners_describe(const struct host *host, pid_t pid);

/* The same about this host alone, and what can be told here of a host that was described so. */
enum dead_owners_verdict {
    DEAD_OWNERS_UNKNOWN, /* it is on another computer, or in another container */
    DEAD_OWNERS_ALIVE,
    DEAD_OWNERS_GONE,
};

char *dead_owners_describe_host(const struct host *host);
enum dead_owners_verdict dead_owners_judge(const struct host *host, const char *process);
