#include "host/http/http_client.h"

#include "common/limits.h"
#include "common/map.h"
#include "common/memory.h"
#include "host/http/http.h"
#include "host/net/connection_limit.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <sys/socket.h>

#define MOST_REMOTE 256
#define MOST_UNJUDGED_BYTES (8 * LIMIT_PAYLOAD_BYTES)

struct visitors {
    TAILQ_HEAD(, visitor) all; /* longest since its arrival or its last request first */
    struct map by_stream;
    size_t remote_count, unjudged; /* of those that have not been dropped */
};

struct stream_key {
    char text[20];
};

static struct stream_key stream_key(const struct bufferevent *stream)
{
    struct stream_key key;
    (void)snprintf(key.text, sizeof(key.text), "%p", (const void *)stream);
    return key;
}

static struct visitors *visitors_of(const struct host *host)
{
    return host->http->visitors;
}

static struct visitor *find(const struct host *host, struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    return connection ? map_get(&visitors_of(host)->by_stream,
                                stream_key(evhttp_connection_get_bufferevent(connection)).text)
                      : NULL;
}

static void forget_bytes(struct visitor *visitor)
{
    visitors_of(visitor->host)->unjudged -= visitor->unjudged;
    visitor->unjudged = 0;
}

static void discount(struct visitor *visitor)
{
    forget_bytes(visitor);
    visitors_of(visitor->host)->remote_count -= visitor->remote && !visitor->dropped;
    visitor->dropped = true;
}

/* libevent finds the connection closed, and frees it at a moment that suits it. */
static void drop(struct visitor *visitor)
{
    discount(visitor);
    shutdown(visitor->fd, SHUT_RDWR);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
    (void)input;
    struct visitor *visitor = context, *other;
    struct visitors *visitors = visitors_of(visitor->host);
    if (visitor->dropped)
        return;
    visitor->unjudged += change->n_added;
    visitors->unjudged += change->n_added;
    if (visitors->unjudged <= MOST_UNJUDGED_BYTES)
        return;
    struct visitor *biggest = visitor;
    TAILQ_FOREACH (other, &visitors->all, in_all)
        if (other->unjudged > biggest->unjudged)
            biggest = other;
    drop(biggest);
}

/* Silent connections cannot keep a real client out: the one that has been so longest goes. */
static bool make_remote_room(struct visitors *visitors)
{
    for (struct visitor *other = TAILQ_FIRST(&visitors->all);
         other && visitors->remote_count >= MOST_REMOTE; other = TAILQ_NEXT(other, in_all))
        if (other->remote && !other->answering && !other->dropped)
            drop(other);
    return visitors->remote_count < MOST_REMOTE;
}

static void release(struct visitor *visitor)
{
    access_unref(visitor->caller);
    free(visitor);
}

static void on_gone(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct visitor *visitor = context;
    struct visitors *visitors = visitors_of(visitor->host);
    evbuffer_remove_cb(bufferevent_get_input(visitor->stream), on_input, visitor);
    discount(visitor);
    if (!visitor->remote)
        quota_give_back(visitor->host, visitor->caller);
    TAILQ_REMOVE(&visitors->all, visitor, in_all);
    map_remove(&visitors->by_stream, stream_key(visitor->stream).text);
    release(visitor);
}

static void admit(evutil_socket_t none, short what, void *context)
{
    (void)none, (void)what;
    struct visitor *visitor = context;
    struct host *host = visitor->host;
    struct visitors *visitors = visitors_of(host);
    void *connection;
    bufferevent_getcb(visitor->stream, NULL, NULL, NULL, &connection);
    visitor->fd = bufferevent_getfd(visitor->stream);
    visitor->caller = access_identify(visitor->remote ? -1 : visitor->fd);
    if (visitor->remote ? !make_remote_room(visitors) : !quota_take(host, visitor->caller)) {
        evhttp_connection_free(connection);
        release(visitor);
        return;
    }
    visitors->remote_count += visitor->remote;
    TAILQ_INSERT_TAIL(&visitors->all, visitor, in_all);
    map_put(&visitors->by_stream, stream_key(visitor->stream).text, visitor);
    evhttp_connection_set_closecb(connection, on_gone, visitor);
    if (!access_is_admin(host->config, visitor->caller))
        evbuffer_add_cb(bufferevent_get_input(visitor->stream), on_input, visitor);
}

/* libevent 2.1 has no hook for a new connection but this, which comes before the stream has its
 * socket. So it is admitted a moment later, still before anything is read from it. */
static struct bufferevent *arrive(struct host *host, bool remote)
{
    struct visitor *visitor = memory_zeroed(sizeof(*visitor));
    visitor->host = host;
    visitor->remote = remote;
    visitor->stream = bufferevent_socket_new(host->base, -1, 0);
    event_base_once(host->base, -1, EV_TIMEOUT, admit, visitor, NULL);
    return visitor->stream;
}

struct bufferevent *visitor_arrive_local(struct event_base *base, void *host)
{
    (void)base;
    return arrive(host, false);
}

struct bufferevent *visitor_arrive_remote(struct event_base *base, void *host)
{
    (void)base;
    return arrive(host, true);
}

const struct visitor *visitor_asking(struct host *host, struct evhttp_request *request)
{
    struct visitor *visitor = find(host, request);
    visitor->answering = true;
    forget_bytes(visitor);
    return visitor;
}

void visitor_answered(struct host *host, struct evhttp_request *request)
{
    struct visitor *visitor = find(host, request);
    if (!visitor)
        return;
    visitor->answering = false;
    TAILQ_REMOVE(&visitors_of(host)->all, visitor, in_all);
    TAILQ_INSERT_TAIL(&visitors_of(host)->all, visitor, in_all);
}

void visitors_open(struct host *host)
{
    host->http->visitors = memory_zeroed(sizeof(struct visitors));
    TAILQ_INIT(&visitors_of(host)->all);
}

void visitors_close(struct host *host)
{
    map_clear(&visitors_of(host)->by_stream, NULL);
    free(visitors_of(host));
}
