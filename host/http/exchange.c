#include "host/http/exchange.h"

#include "common/memory.h"
#include "common/text.h"
#include "host/http/http.h"
#include "host/http/response.h"

#include <event2/event.h>
#include <event2/http.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

struct exchange {
    struct call *call;
    const struct table_row *row;
    struct evhttp_request *request; /* NULL once it is answered */
    json_t *fields;                 /* of all its replies so far */
    struct event *readable;
    LIST_ENTRY(exchange) in_all;
};

/* A health probe reads only the HTTP status, so the status has to show whether the daemon is
 * healthy. */
static int status_of_document(const struct exchange *exchange, const struct blob *document)
{
    if (strcmp(exchange->row->op, "health") != 0)
        return HTTP_OK;
    json_t *health = json_loadb(blob_data(document), blob_size(document), 0, NULL);
    const char *status = json_string_value(json_object_get(health, "status"));
    bool down = status && strcmp(status, "down") == 0;
    json_decref(health);
    return down ? HTTP_SERVUNAVAIL : HTTP_OK;
}

static void respond(struct exchange *exchange, const struct blob *payload)
{
    const struct table_row *row = exchange->row;
    struct host *host = exchange->call->host;
    struct error error = {0};
    bool good = frame_check(exchange->fields, &error);
    /* The socket must not be watched any longer, because libevent may close it as soon as the
     * request is answered. */
    event_del(exchange->readable);
    if (good && exchange->call->documented) {
        response_bytes(host, exchange->request, status_of_document(exchange, payload),
                       RESPONSE_JSON, blob_data(payload), blob_size(payload));
    } else if (good && row->payload_type) {
        response_bytes(host, exchange->request, HTTP_OK, row->payload_type, blob_data(payload),
                       blob_size(payload));
    } else {
        if (row->payload_key && (payload || json_object_get(exchange->fields, "status")))
            text_set_bytes(exchange->fields, row->payload_key, blob_data(payload),
                           blob_size(payload));
        response_json(host, exchange->request, good ? HTTP_OK : response_status_of(error.code),
                      json_incref(exchange->fields));
    }
    exchange->request = NULL;
}

static void on_reply(struct call *call, json_t *header, struct blob *payload)
{
    struct exchange *exchange = call->asker;
    bool more = json_is_true(json_object_get(header, "more"));
    json_object_del(header, "more");
    json_object_update_new(exchange->fields, header);
    if (more)
        event_add(exchange->readable, NULL);
    else
        respond(exchange, payload);
}

/* libevent keeps a request and its connection until it is answered. So a call that ends without a
 * reply is answered here, even if its client has gone. */
static void on_ended(struct call *call)
{
    struct exchange *exchange = call->asker;
    event_free(exchange->readable);
    if (exchange->request) {
        struct error error;
        error_set(&error, ERROR_UNAVAILABLE, "the request was given up before its end");
        response_error(call->host, exchange->request, HTTP_SERVUNAVAIL, &error);
    }
    LIST_REMOVE(exchange, in_all);
    json_decref(exchange->fields);
    free(exchange);
}

/* Abandons a waiting call when its client closes. Other calls go on, so a client that has only shut
 * down its sending side still gets an answer that is on its way. */
static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct exchange *exchange = context;
    char next;
    if (exchange->call->abandoned && recv(fd, &next, 1, MSG_PEEK | MSG_DONTWAIT) <= 0)
        call_abandon(exchange->call);
}

struct call *exchange_begin(struct host *host, struct evhttp_request *request, int fd,
                            struct caller *caller, const struct table_row *row)
{
    static const struct call_route route = {.reply = on_reply, .ended = on_ended};
    struct exchange *exchange = memory_zeroed(sizeof(*exchange));
    exchange->row = row;
    exchange->request = request;
    exchange->fields = json_object();
    exchange->readable = event_new(host->base, fd, EV_READ, on_readable, exchange);
    event_add(exchange->readable, NULL);
    LIST_INSERT_HEAD(&host->http->exchanges, exchange, in_all);
    return exchange->call = call_new(host, caller, &route, exchange);
}

void exchanges_abandon(struct host *host)
{
    while (!LIST_EMPTY(&host->http->exchanges))
        call_abandon(LIST_FIRST(&host->http->exchanges)->call);
}
