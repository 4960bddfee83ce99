/* After a restart, frees what this machine's earlier owners held, without waiting out their lease,
 * once their processes are proved gone. The others are left to lapse. */
#pragma once

#include "host/base/context.h"

void recovery_open(struct host *host);
void recovery_close(struct host *host);

/* What a later daemon needs for that proof about the worker `pid` of this host. A new string. */
char *recovery_describe(const struct host *host, pid_t pid);

/* The same about this host alone, and what can be told here of a host that was described so. */
enum recovery_verdict {
    RECOVERY_UNKNOWN, /* it is on another computer, or in another container */
    RECOVERY_ALIVE,
    RECOVERY_GONE,
};

char *recovery_describe_host(const struct host *host);
enum recovery_verdict recovery_judge(const struct host *host, const char *process);
