/* The connections to rouse.sock: who each one is, and its requests on their way in and out. */
#pragma once

#include "host/base/call.h"

struct connection;
struct worker;

struct connection_handlers {
    /* A request has come. The handler must end `call`. */
    void (*request)(struct call *call, const struct frame *request);
    /* The connection on which `worker` registered has closed. */
    void (*worker_closed)(struct worker *worker);
};

void connections_open(struct host *host, int listener, const struct connection_handlers *handlers);

/* After channels_close(). */
void connections_close(struct host *host);

/* The connection that `call` came by, or NULL if it has gone or was not to rouse.sock. */
struct connection *connection_of(const struct call *call);

struct channel *connection_channel(const struct connection *connection);

/* The worker that registered on this connection. It is told when the connection closes. */
struct worker *connection_worker(const struct connection *connection);
void connection_set_worker(struct connection *connection, struct worker *worker);

/* `call` may wait for long, so it no longer counts toward what its connection has queued. */
void connection_park(struct call *call);
