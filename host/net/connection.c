#include "host/net/connection.h"

#include "common/log.h"
#include "common/memory.h"
#include "host/base/access.h"
#include "host/base/timer.h"
#include "host/net/channel.h"
#include "host/net/connection_limit.h"

#include <errno.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 30000
#define ACCEPT_PAUSE_MS 100

/* A client is not read while this many bytes of its requests and unread replies are queued. That
 * slows one that sends faster than the store commits, or than it reads. */
#define MOST_QUEUED_BYTES ((size_t)32 << 20)
#define REQUEST_WEIGHT ((size_t)16 << 10)

struct connections {
    struct host *host;
    const struct connection_handlers *handlers;
    struct evconnlistener *listener;
    struct timer *resume;
    bool short_of_descriptors;
};

struct connection {
    struct host *host;
    struct channel *channel;
    struct caller *caller;
    bool greeted;
    struct worker *worker;
    struct call_list calls;
    size_t queued;
};

static void send_reply(struct call *call, json_t *header, struct blob *payload)
{
    if (!call->has_id) {
        json_decref(header);
        return;
    }
    json_object_set_new_nocheck(header, "id", json_integer(call->id));
    channel_send(connection_of(call)->channel, header, payload);
}

void connection_park(struct call *call)
{
    struct connection *connection = connection_of(call);
    if (!connection || call->weight == 0)
        return;
    if (connection->queued >= MOST_QUEUED_BYTES)
        channel_nudge(connection->channel);
    connection->queued -= call->weight;
    call->weight = 0;
}

static void forget_call(struct call *call)
{
    connection_park(call);
    LIST_REMOVE(call, in_asker);
}

static const struct call_route route = {.reply = send_reply, .ended = forget_call};

static bool check_greeting(const json_t *header, struct error *error)
{
    const json_t *version = json_object_get(header, "protocol");
    if (!json_is_integer(version))
        return error_set(error, ERROR_PROTOCOL, "the first frame must carry \"protocol\": %d",
                         PROTOCOL_VERSION);
    if (json_integer_value(version) != PROTOCOL_VERSION)
        return error_set(error, ERROR_PROTOCOL,
                         "roused " ROUSE_RELEASE " speaks protocol version %d, not %lld",
                         PROTOCOL_VERSION, json_integer_value(version));
    return true;
}

static bool check_frame(const struct connection *connection, const json_t *header,
                        struct error *error)
{
    const json_t *id = json_object_get(header, "id");
    if (id && !json_is_null(id) && !json_is_integer(id))
        return error_set(error, ERROR_PROTOCOL, "a request's \"id\" must be an integer");
    return connection->greeted || check_greeting(header, error);
}

static void on_frame(void *context, const struct frame *frame)
{
    struct connection *connection = context;
    json_t *id = json_object_get(frame->header, "id");
    struct error error;
    if (!check_frame(connection, frame->header, &error)) {
        json_t *reply = frame_from_error(&error);
        if (json_is_integer(id))
            json_object_set(reply, "id", id);
        channel_send(connection->channel, reply, NULL);
        channel_finish(connection->channel);
        return;
    }
    connection->greeted = true;

    struct call *call = call_new(connection->host, connection->caller, &route, connection);
    call->has_id = json_is_integer(id);
    call->id = json_integer_value(id);
    call->weight = REQUEST_WEIGHT + blob_size(frame->payload);
    connection->queued += call->weight;
    LIST_INSERT_HEAD(&connection->calls, call, in_asker);
    connection->host->connections->handlers->request(call, frame);
}

/* A worker is always read. It may be blocked in a write, and unable to read its replies until that
 * write ends, so holding it back could deadlock. */
static bool is_hungry(void *context, size_t unsent_bytes)
{
    const struct connection *connection = context;
    return connection->worker || connection->queued + unsent_bytes < MOST_QUEUED_BYTES;
}

static void on_closed(void *context)
{
    struct connection *connection = context;
    if (connection->worker)
        connection->host->connections->handlers->worker_closed(connection->worker);
    while (!LIST_EMPTY(&connection->calls))
        call_abandon(LIST_FIRST(&connection->calls));
    connection_limit_give_back(connection->host, connection->caller);
    access_unref(connection->caller);
    free(connection);
}

static const struct channel_handlers channel_handlers = {
    .frame = on_frame, .closed = on_closed, .hungry = is_hungry};

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *context)
{
    (void)listener, (void)address, (void)length;
    struct connections *connections = context;
    struct caller *caller = access_identify(fd);
    connections->short_of_descriptors = false;
    if (!connection_limit_take(connections->host, caller)) {
        access_unref(caller);
        close(fd);
        return;
    }
    struct connection *connection = memory_zeroed(sizeof(*connection));
    connection->host = connections->host;
    connection->caller = caller;
    connection->channel =
        channel_new(connections->host, fd, PATIENCE_MS, &channel_handlers, connection);
}

static void on_accept_error(struct evconnlistener *listener, void *context)
{
    struct connections *connections = context;
    if (!connections->short_of_descriptors)
        log_warning("cannot accept a connection, so clients wait: %s", strerror(errno));
    connections->short_of_descriptors = true;
    evconnlistener_disable(listener);
    timer_set(connections->resume, ACCEPT_PAUSE_MS);
}

static void resume_accepting(void *context)
{
    struct connections *connections = context;
    evconnlistener_enable(connections->listener);
}

void connections_open(struct host *host, int listener, const struct connection_handlers *handlers)
{
    struct connections *connections = host->connections = memory_zeroed(sizeof(*connections));
    connections->host = host;
    connections->handlers = handlers;
    connections->resume = timer_new(host, resume_accepting, connections);
    evutil_make_socket_nonblocking(listener);
    connections->listener =
        evconnlistener_new(host->base, on_accept, connections,
                           LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_CLOSE_ON_FREE, 0, listener);
    evconnlistener_set_error_cb(connections->listener, on_accept_error);
}

void connections_close(struct host *host)
{
    evconnlistener_free(host->connections->listener);
    timer_free(host->connections->resume);
    free(host->connections);
}

struct connection *connection_of(const struct call *call)
{
    return call->route == &route ? call->asker : NULL;
}

struct channel *connection_channel(const struct connection *connection)
{
    return connection->channel;
}

struct worker *connection_worker(const struct connection *connection)
{
    return connection ? connection->worker : NULL;
}

void connection_set_worker(struct connection *connection, struct worker *worker)
{
    connection->worker = worker;
}
