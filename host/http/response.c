#include "host/http/response.h"

#include "common/frame.h"
#include "common/memory.h"
#include "host/http/http_client.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <string.h>

static const char *const safeguards[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

int response_status_of(enum error_code code)
{
    static const int statuses[] = {
        [ERROR_DENIED] = 403, [ERROR_NOT_FOUND] = 404,   [ERROR_CONFLICT] = 409,
        [ERROR_LOCKED] = 409, [ERROR_UNAVAILABLE] = 503, [ERROR_TIMEOUT] = 504,
        [ERROR_FAILED] = 500,
    };
    return code < COUNT_OF(statuses) && statuses[code] ? statuses[code] : HTTP_BADREQUEST;
}

void response_header(struct evhttp_request *request, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

static void describe(struct evhttp_request *request, const char *type)
{
    response_header(request, "Content-Type", type);
    for (size_t i = 0; i < COUNT_OF(safeguards); i++)
        response_header(request, safeguards[i][0], safeguards[i][1]);
}

void response_begin(struct evhttp_request *request, int status, const char *type)
{
    describe(request, type);
    response_header(request, "Connection", "close");
    evhttp_send_reply_start(request, status, NULL);
}

void response_end(struct host *host, struct evhttp_request *request)
{
    http_client_answered(host, request);
    evhttp_send_reply_end(request);
}

void response_bytes(struct host *host, struct evhttp_request *request, int status, const char *type,
                    const void *bytes, size_t size)
{
    describe(request, type);
    if (host->handing_over)
        response_header(request, "Connection", "close");
    struct evbuffer *body = evhttp_request_get_output_buffer(request);
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD) {
        evbuffer_add(body, bytes, size);
        if (strcmp(type, RESPONSE_JSON) == 0)
            evbuffer_add(body, "\n", 1);
    }
    http_client_answered(host, request);
    evhttp_send_reply(request, status, NULL, NULL);
}

void response_write(struct evbuffer *output, int status, const char *json, bool head)
{
    evbuffer_add_printf(output,
                        "HTTP/1.1 %d %s\r\nContent-Type: " RESPONSE_JSON
                        "\r\nContent-Length: %zu\r\nConnection: close\r\n",
                        status, status == HTTP_OK ? "OK" : "Error", strlen(json) + 1);
    if (status == RESPONSE_UNAUTHORIZED)
        evbuffer_add_printf(output, "WWW-Authenticate: Bearer\r\n");
    for (size_t i = 0; i < COUNT_OF(safeguards); i++)
        evbuffer_add_printf(output, "%s: %s\r\n", safeguards[i][0], safeguards[i][1]);
    evbuffer_add_printf(output, head ? "\r\n" : "\r\n%s\n", json);
}

static int add_piece(const char *piece, size_t size, void *body)
{
    return evbuffer_add(body, piece, size);
}

void response_json(struct host *host, struct evhttp_request *request, int status, json_t *json)
{
    if (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
        json_dump_callback(json, add_piece, evhttp_request_get_output_buffer(request),
                           JSON_COMPACT);
    json_decref(json);
    response_bytes(host, request, status, RESPONSE_JSON, "", 0);
}

void response_error(struct host *host, struct evhttp_request *request, int status,
                    const struct error *error)
{
    response_json(host, request, status, frame_from_error(error));
}
