/* The last moments of a host that hands over in a restart, and the first of the next one. */
#pragma once

#include "host/base/context.h"
#include "host/net/carry.h"

/* Call this each time that the host has settled while it is `handing_over`. It stops accepting
 * connections. Once nothing is in flight, it sends the clients into `socket` and returns true. The
 * process must then exit at once. */
bool succession_review(struct host *host, int socket);

/* A new host calls the first before it opens its parts, and the second after. `carry` may be NULL.
 */
void succession_take_state(struct host *host, const struct carry *carry);
void succession_take_clients(struct host *host, struct carry *carry);
