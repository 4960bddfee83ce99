/* Answers `backup`. It has the store copied, and hands the copy piece by piece to the connection
 * that asked for it. The host never writes to a path that a client names. */
#pragma once

#include "host/base/call.h"

void backup_request(struct call *call, const struct frame *request);
bool backup_under_way(const struct host *host);

void backup_open(struct host *host);
void backup_close(struct host *host);
