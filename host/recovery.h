/* After a restart, frees what this machine's earlier owners held, without waiting out their lease,
 * once their processes are proved gone. The others are left to lapse. */
#pragma once

#include "host/state.h"

void recovery_open(struct host *host);
void recovery_close(struct host *host);

/* What a later daemon needs for that proof about the worker `pid` of this host. A new string. */
char *recovery_describe(const struct host *host, pid_t pid);
