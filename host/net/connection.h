/* The connections to rouse.sock: who each one is, and its requests on their way in and out. */
#pragma once

#include "host/base/call.h"

struct peer;
struct worker;

void peers_open(struct host *host, int listener);

/* After channels_close(). */
void peers_close(struct host *host);

/* The connection that `call` came by, or NULL if it has gone or was not to rouse.sock. */
struct peer *peer_of(const struct call *call);

struct channel *peer_channel(const struct peer *peer);

/* The worker that registered on this connection. It is told when the connection closes. */
struct worker *peer_worker(const struct peer *peer);
void peer_set_worker(struct peer *peer, struct worker *worker);

/* `call` may wait for long, so it no longer counts toward what its connection has queued. */
void peer_park(struct call *call);
