/* Says which parts of the host hear of each event that a lower layer reports: a commit, a hint, a
 * poll, a request and a closed connection. */
#pragma once

#include "host/base/store_client.h"
#include "host/engine/poll.h"
#include "host/net/connection.h"

extern const struct store_client_handlers events_of_store;
extern const struct poll_handlers events_of_poll;
extern const struct connection_handlers events_of_connections;
