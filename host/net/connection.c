#include "host/net/connection.h"

#include "common/log.h"
#include "common/memory.h"
#include "host/base/access.h"
#include "host/base/timer.h"
#include "host/commands/table.h"
#include "host/engine/worker.h"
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

/* A client that sends faster than the store commits, or than it reads, is made to wait. */
#define MOST_QUEUED_BYTES ((size_t)32 << 20)
#define REQUEST_WEIGHT ((size_t)16 << 10)

struct peers {
    struct host *host;
    struct evconnlistener *listener;
    struct timer *resume;
    bool short_of_descriptors;
};

struct peer {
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
    channel_send(peer_of(call)->channel, header, payload);
}

void peer_park(struct call *call)
{
    struct peer *peer = peer_of(call);
    if (!peer || call->weight == 0)
        return;
    if (peer->queued >= MOST_QUEUED_BYTES)
        channel_nudge(peer->channel);
    peer->queued -= call->weight;
    call->weight = 0;
}

static void forget_call(struct call *call)
{
    peer_park(call);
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

static bool check_frame(const struct peer *peer, const json_t *header, struct error *error)
{
    const json_t *id = json_object_get(header, "id");
    if (id && !json_is_null(id) && !json_is_integer(id))
        return error_set(error, ERROR_PROTOCOL, "a request's \"id\" must be an integer");
    return peer->greeted || check_greeting(header, error);
}

static void on_frame(void *context, const struct frame *frame)
{
    struct peer *peer = context;
    json_t *id = json_object_get(frame->header, "id");
    struct error error;
    if (!check_frame(peer, frame->header, &error)) {
        json_t *reply = frame_from_error(&error);
        if (json_is_integer(id))
            json_object_set(reply, "id", id);
        channel_send(peer->channel, reply, NULL);
        channel_finish(peer->channel);
        return;
    }
    peer->greeted = true;

    struct call *call = call_new(peer->host, peer->caller, &route, peer);
    call->has_id = json_is_integer(id);
    call->id = json_integer_value(id);
    call->weight = REQUEST_WEIGHT + blob_size(frame->payload);
    peer->queued += call->weight;
    LIST_INSERT_HEAD(&peer->calls, call, in_asker);
    request_handle(call, frame);
}

/* A worker is always read: it may not read its own replies until its write has gone through. */
static bool is_hungry(void *context, size_t unsent_bytes)
{
    const struct peer *peer = context;
    return peer->worker || peer->queued + unsent_bytes < MOST_QUEUED_BYTES;
}

static void on_closed(void *context)
{
    struct peer *peer = context;
    if (peer->worker)
        worker_disconnected(peer->worker);
    while (!LIST_EMPTY(&peer->calls))
        call_abandon(LIST_FIRST(&peer->calls));
    quota_give_back(peer->host, peer->caller);
    access_unref(peer->caller);
    free(peer);
}

static const struct channel_handlers handlers = {
    .frame = on_frame, .closed = on_closed, .hungry = is_hungry};

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *address,
                      int length, void *context)
{
    (void)listener, (void)address, (void)length;
    struct peers *peers = context;
    struct caller *caller = access_identify(fd);
    peers->short_of_descriptors = false;
    if (!quota_take(peers->host, caller)) {
        access_unref(caller);
        close(fd);
        return;
    }
    struct peer *peer = memory_zeroed(sizeof(*peer));
    peer->host = peers->host;
    peer->caller = caller;
    peer->channel = channel_new(peers->host, fd, PATIENCE_MS, &handlers, peer);
}

static void on_accept_error(struct evconnlistener *listener, void *context)
{
    struct peers *peers = context;
    if (!peers->short_of_descriptors)
        log_warning("cannot accept a connection, so clients wait: %s", strerror(errno));
    peers->short_of_descriptors = true;
    evconnlistener_disable(listener);
    timer_set(peers->resume, ACCEPT_PAUSE_MS);
}

static void resume_accepting(void *context)
{
    struct peers *peers = context;
    evconnlistener_enable(peers->listener);
}

void peers_open(struct host *host, int listener)
{
    struct peers *peers = host->peers = memory_zeroed(sizeof(*peers));
    peers->host = host;
    peers->resume = timer_new(host, resume_accepting, peers);
    evutil_make_socket_nonblocking(listener);
    peers->listener = evconnlistener_new(
        host->base, on_accept, peers, LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_CLOSE_ON_FREE, 0, listener);
    evconnlistener_set_error_cb(peers->listener, on_accept_error);
}

void peers_close(struct host *host)
{
    evconnlistener_free(host->peers->listener);
    timer_free(host->peers->resume);
    free(host->peers);
}

struct peer *peer_of(const struct call *call)
{
    return call->route == &route ? call->asker : NULL;
}

struct channel *peer_channel(const struct peer *peer)
{
    return peer->channel;
}

struct worker *peer_worker(const struct peer *peer)
{
    return peer ? peer->worker : NULL;
}

void peer_set_worker(struct peer *peer, struct worker *worker)
{
    peer->worker = worker;
}
