#include "host/http.h"

#include "common/memory.h"
#include "common/text.h"
#include "host/access.h"
#include "host/quota.h"
#include "host/request.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>

#define PATIENCE_S 30
#define LONGEST_HEADERS (16 << 10)
#define ACCEPT_PAUSE_US 100000
#define HTTP_FORBIDDEN 403

struct http {
    struct evhttp *server;
};

static const struct route {
    const char *path;
    const char *op;
    const char *rest; /* the field that takes what follows `path` */
} routes[] = {
    {"/health", "health"},
    {"/health/", "health", "type"},
    {"/status", "status"},
};

static int code_of_error(enum error_code code)
{
    switch (code) {
    case ERROR_UNAVAILABLE:
        return HTTP_SERVUNAVAIL;
    case ERROR_NOT_FOUND:
        return HTTP_NOTFOUND;
    case ERROR_DENIED:
        return HTTP_FORBIDDEN;
    default:
        return HTTP_BADREQUEST;
    }
}

static void respond(struct evhttp_request *request, int code, const char *json)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", "application/json");
    evhttp_add_header(headers, "Cache-Control", "no-store");
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", json);
    evhttp_send_reply(request, code, NULL, NULL);
}

static bool says_down(const struct blob *document)
{
    json_t *parsed = json_loadb(blob_data(document), blob_size(document), 0, NULL);
    const char *status = json_string_value(json_object_get(parsed, "status"));
    bool down = status && strcmp(status, "down") == 0;
    json_decref(parsed);
    return down;
}

static void send_reply(struct call *call, json_t *header, struct blob *payload)
{
    struct error error;
    if (frame_check(header, &error)) {
        respond(call->asker, says_down(payload) ? HTTP_SERVUNAVAIL : HTTP_OK, blob_data(payload));
    } else {
        char *text = json_dumps(header, JSON_COMPACT);
        respond(call->asker, code_of_error(error.code), text);
        free(text);
    }
    json_decref(header);
}

/* libevent keeps a request until it is answered, even if its client goes. */
static void forget_call(struct call *call)
{
    (void)call;
}

static const struct call_route call_route = {.reply = send_reply, .ended = forget_call};

static json_t *translate(const char *path)
{
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        size_t length = strlen(route->path);
        if (strncmp(path, route->path, length) != 0 || (path[length] != '\0') != !!route->rest)
            continue;
        json_t *header = json_pack("{s:s}", "op", route->op);
        if (route->rest) {
            size_t size;
            char *bytes = evhttp_uridecode(path + length, 0, &size);
            char *text = text_from_bytes(bytes, size);
            json_object_set_new(header, route->rest, json_string(text));
            free(text);
            free(bytes);
        }
        return header;
    }
    return NULL;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct caller *caller = access_identify(bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request))));
    struct call *call = call_new(context, caller, &call_route, request);
    access_unref(caller);
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct frame frame = {.header = translate(path ? path : "")};
    if (frame.header)
        request_handle(call, &frame);
    else
        call_refuse(call, ERROR_NOT_FOUND, "no such route; try /health or /status");
    frame_clear(&frame);
}

struct visitor {
    struct host *host;
    struct bufferevent *stream;
    struct caller *caller;
};

static void on_visitor_gone(struct evhttp_connection *connection, void *context)
{
    (void)connection;
    struct visitor *visitor = context;
    quota_give_back(visitor->host, visitor->caller);
    access_unref(visitor->caller);
    free(visitor);
}

static void admit(evutil_socket_t none, short what, void *context)
{
    (void)none, (void)what;
    struct visitor *visitor = context;
    void *connection;
    bufferevent_getcb(visitor->stream, NULL, NULL, NULL, &connection);
    visitor->caller = access_identify(bufferevent_getfd(visitor->stream));
    if (quota_take(visitor->host, visitor->caller)) {
        evhttp_connection_set_closecb(connection, on_visitor_gone, visitor);
        return;
    }
    evhttp_connection_free(connection);
    access_unref(visitor->caller);
    free(visitor);
}

/* libevent 2.1 has no hook for a new connection but this, which comes before the stream has its
 * socket. So it is admitted a moment later, still before anything is read from it. */
static struct bufferevent *new_stream(struct event_base *base, void *context)
{
    struct visitor *visitor = memory_zeroed(sizeof(*visitor));
    visitor->host = context;
    visitor->stream = bufferevent_socket_new(base, -1, 0);
    event_base_once(base, -1, EV_TIMEOUT, admit, visitor, NULL);
    return visitor->stream;
}

static void resume_accepting(evutil_socket_t fd, short what, void *listener)
{
    (void)fd, (void)what;
    evconnlistener_enable(listener);
}

static void on_accept_error(struct evconnlistener *listener, void *context)
{
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = ACCEPT_PAUSE_US});
}

void http_open(struct host *host, int listener)
{
    host->http = memory_zeroed(sizeof(*host->http));
    struct evhttp *server = host->http->server = evhttp_new(host->base);
    evhttp_set_timeout(server, PATIENCE_S);
    evhttp_set_max_headers_size(server, LONGEST_HEADERS);
    evhttp_set_max_body_size(server, 0);
    evhttp_set_allowed_methods(server, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_bevcb(server, new_stream, host);
    evhttp_set_gencb(server, on_request, host);
    evutil_make_socket_nonblocking(listener);
    struct evconnlistener *accepting = evconnlistener_new(
        host->base, NULL, NULL, LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_CLOSE_ON_FREE, 0, listener);
    evconnlistener_set_error_cb(accepting, on_accept_error);
    evhttp_bind_listener(server, accepting);
}

void http_close(struct host *host)
{
    evhttp_free(host->http->server);
    free(host->http);
}
