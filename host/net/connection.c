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
    LIST_HEAD(, connection) all;
};

struct connection {
    struct host *host;
    struct channel *channel;
    struct caller *caller;
    bool greeted;
    bool of_worker; /* it has asked to register, or has named a run */
    struct worker *worker;
    struct call_list calls;
    size_t queued;
    LIST_ENTRY(connection) in_all;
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

static bool is_workers_request(const json_t *header)
{
    const char *op = json_string_value(json_object_get(header, "op"));
    return json_is_string(json_object_get(header, "token")) || (op && strcmp(op, "register") == 0);
}

static void take_request(struct connection *connection, const struct frame *frame, bool carried)
{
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
    connection->of_worker = connection->of_worker || is_workers_request(frame->header);

    struct call *call = call_new(connection->host, connection->caller, &route, connection);
    call->carried = carried;
    call->has_id = json_is_integer(id);
    call->id = json_integer_value(id);
    call->weight = REQUEST_WEIGHT + blob_size(frame->payload);
    connection->queued += call->weight;
    LIST_INSERT_HEAD(&connection->calls, call, in_asker);
    connection->host->connections->handlers->request(call, frame);
}

static void on_frame(void *context, const struct frame *frame)
{
    take_request(context, frame, false);
}

/* A worker is always read. It may be blocked in a write, and unable to read its replies until that
 * write ends, so holding it back could deadlock. */
static bool is_hungry(void *context, size_t unsent_bytes)
{
    const struct connection *connection = context;
    if (connection->host->handing_over && !connection->of_worker)
        return false;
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
    LIST_REMOVE(connection, in_all);
    free(connection);
}

static const struct channel_handlers channel_handlers = {
    .frame = on_frame, .closed = on_closed, .hungry = is_hungry};

/* Takes `fd`. Returns NULL if its user has too many connections. */
static struct connection *admit(struct host *host, int fd)
{
    struct caller *caller = access_identify(fd);
    if (!connection_limit_take(host, caller)) {
        access_unref(caller);
        close(fd);
        return NULL;
    }
    struct connection *connection = memory_zeroed(sizeof(*connection));
    connection->host = host;
    connection->caller = caller;
    connection->channel = channel_new(host, fd, PATIENCE_MS, &channel_handlers, connection);
    LIST_INSERT_HEAD(&host->connections->all, connection, in_all);
    return connection;
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *context)
{
    (void)listener, (void)address, (void)length;
    struct connections *connections = context;
    connections->short_of_descriptors = false;
    admit(connections->host, fd);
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
    if (!connections->host->handing_over)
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

void connections_stop_accepting(struct host *host)
{
    evconnlistener_disable(host->connections->listener);
}

bool connections_can_hand_over(const struct host *host)
{
    const struct connection *connection;
    const struct call *call;
    LIST_FOREACH (connection, &host->connections->all, in_all)
        LIST_FOREACH (call, &connection->calls, in_asker)
            if (!connection->of_worker && !call->again)
                return false;
    return true;
}

static void hand_over(struct connection *connection, struct carry *carry)
{
    json_t *requests = json_array();
    struct error error;
    error_set(&error, ERROR_UNAVAILABLE,
              "the daemon restarted before it could answer; the command may have taken effect");
    struct call *call;
    LIST_FOREACH (call, &connection->calls, in_asker) {
        if (!call->again) {
            send_reply(call, frame_from_error(&error), NULL);
        } else if (call->has_id) {
            json_t *request = call->again(call);
            json_object_set_new(request, "id", json_integer(call->id));
            json_array_append_new(requests, request);
        }
    }
    channel_hand_over(connection->channel, carry,
                      json_pack("{s:b,s:o}", "greeted", connection->greeted, "requests", requests));
}

void connections_hand_over(struct host *host, struct carry *carry)
{
    struct connection *connection;
    LIST_FOREACH (connection, &host->connections->all, in_all)
        if (!connection->of_worker)
            hand_over(connection, carry);
}

void connection_take_over(struct host *host, const struct carried *carried)
{
    struct connection *connection = admit(host, carried->fd);
    if (!connection)
        return;
    connection->greeted = json_is_true(json_object_get(carried->about, "greeted"));
    channel_take_over(connection->channel, carried, connection->greeted);
    size_t i;
    json_t *request;
    json_array_foreach (json_object_get(carried->about, "requests"), i, request)
        take_request(connection, &(struct frame){.header = request}, true);
}
