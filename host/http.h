/* HTTP on status.sock. Each route is a request of the wire protocol, with the same permissions. */
#pragma once

#include "host/state.h"

void http_open(struct host *host, int listener);

/* Only once no call is open. */
void http_close(struct host *host);
