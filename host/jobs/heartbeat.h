/* This daemon among those that share its store: says that it is there, lists them all, and notices
 * another with its name. */
#pragma once

#include "host/base/call.h"

void heartbeat_open(struct host *host);
void heartbeat_close(struct host *host);

/* When it begins or ceases to drain. */
void heartbeat_changed(struct host *host);

/* Once it has nothing more to do. Idempotent. */
void heartbeat_leave(struct host *host);

/* Whether another live daemon has this one's `machine` name. */
bool heartbeat_has_namesake(const struct host *host);

void heartbeat_list_machines(struct call *call, const struct frame *request);
