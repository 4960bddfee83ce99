#include "host/http/route.h"

#include "common/memory.h"
#include "common/web.h"
#include "host/commands/filter.h"
#include "host/http/exchange.h"
#include "host/http/files.h"
#include "host/http/follower.h"
#include "host/http/hook.h"
#include "host/http/http_client.h"
#include "host/http/query.h"
#include "host/http/response.h"
#include "host/http/upgrade.h"

#include <event2/buffer.h>
#include <event2/http.h>
#include <string.h>

#define COMMANDS "/v1/"
#define TOO_MANY_REQUESTS 429

/* These are the paths that health probes and metric scrapers expect. Such tools may add parameters
 * of their own. */
static const struct alias {
    const char *path;
    const char *op;
    const char *rest; /* the field that takes what follows `path` */
} aliases[] = {
    {"/health", "health"},
    {"/health/", "health", "type"},
    {"/status", "status"},
    {"/metrics", "metrics"},
};

struct asking {
    struct host *host;
    struct evhttp_request *request;
    struct http_client *client;
    const char *path;
    const struct alias *alias;
    const struct table_row *row;
    bool bears_token;
    struct error token_error; /* why not, on TCP */
};

static const char *header(const struct asking *asking, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(asking->request), name);
}

static void find_command(struct asking *asking)
{
    const char *path = asking->path, *op = NULL;
    for (const struct alias *alias = aliases; alias < aliases + COUNT_OF(aliases); alias++) {
        size_t length = strlen(alias->path);
        if (strncmp(path, alias->path, length) == 0 && (path[length] != '\0') == !!alias->rest)
            asking->alias = alias;
    }
    if (asking->alias)
        op = asking->alias->op;
    else if (strncmp(path, COMMANDS, strlen(COMMANDS)) == 0)
        op = path + strlen(COMMANDS);
    const struct table_row *row = strcmp(path, UPGRADE_PATH) == 0 ? &upgrade_row
                                  : op                            ? table_find(op)
                                                                  : NULL;
    asking->row = row && row->method ? row : NULL;
}

/* Each of these checks returns 0, or the status with which to refuse. */

static int check_sender(const struct asking *asking, struct error *error)
{
    if (asking->row && asking->row->audience == FOR_ALL)
        return 0;
    const char *host = header(asking, "Host");
    /* A local connection needs no token, so its Host header is checked too. Otherwise a web page
     * could reach it under a DNS name of the page's own that points here. */
    if (!web_check_origin(header(asking, "Sec-Fetch-Site"), header(asking, "Origin"), host,
                          error) ||
        (!asking->client->remote && !web_check_host(host, error)))
        return response_status_of(error->code);
    if (!asking->client->remote || asking->bears_token)
        return 0;
    *error = asking->token_error;
    if (error->code != ERROR_DENIED)
        return response_status_of(error->code);
    response_header(asking->request, "WWW-Authenticate", "Bearer");
    return RESPONSE_UNAUTHORIZED;
}

static int check_method(const struct asking *asking, const char *wanted, struct error *error)
{
    enum evhttp_cmd_type method = evhttp_request_get_command(asking->request);
    bool reads = strcmp(wanted, "GET") == 0;
    if (reads ? method == EVHTTP_REQ_GET || method == EVHTTP_REQ_HEAD : method == EVHTTP_REQ_POST)
        return 0;
    response_header(asking->request, "Allow", reads ? "GET, HEAD" : "POST");
    error_set(error, ERROR_INVALID, "%s takes %s", asking->path, wanted);
    return HTTP_BADMETHOD;
}

static int check_command(const struct asking *asking, struct error *error)
{
    if (asking->row)
        return check_method(asking, asking->row->method, error);
    error_set(error, ERROR_NOT_FOUND, "no such route; try /health, /metrics or " COMMANDS "status");
    return HTTP_NOTFOUND;
}

static int check_room(const struct asking *asking, struct error *error)
{
    if (!asking->bears_token || !http_client_is_greedy(asking->client))
        return 0;
    error_set(error, ERROR_LIMIT, "%s has too many HTTP requests under way; let some end first",
              access_title(asking->client->bearer).text);
    return TOO_MANY_REQUESTS;
}

static bool make_frame(const struct asking *asking, struct frame *frame, struct error *error)
{
    const struct alias *alias = asking->alias;
    if (!alias)
        return query_to_frame(asking->request, asking->row, frame, error);
    *frame = (struct frame){.header = json_pack("{s:s}", "op", alias->op)};
    return !alias->rest || query_set_from_path(frame->header, alias->rest,
                                               asking->path + strlen(alias->path), error);
}

/* Returns NULL if one reply answers the request. */
static const struct follower_format *format_of(const struct table_row *row, const json_t *header)
{
    static const struct follower_format *const formats[] = {[PAGES_OF_STREAM] = &format_of_stream,
                                                            [PAGES_OF_BACKUP] = &format_of_backup,
                                                            [PAGES_OF_FILTER] = &format_of_filter};
    return row->pages != PAGES_OF_FILTER || filter_is_given(header) ? formats[row->pages] : NULL;
}

static void command(const struct asking *asking)
{
    struct http_client *client = asking->client;
    struct caller *caller = asking->bears_token ? client->bearer : client->caller;
    if (asking->row == &upgrade_row) {
        upgrade_begin(client, asking->request, caller);
        return;
    }
    struct frame frame;
    struct error error;
    bool good = make_frame(asking, &frame, &error);
    const struct follower_format *format = good ? format_of(asking->row, frame.header) : NULL;
    if (format) {
        follower_begin(asking->host, asking->request, caller, format, &frame);
        frame_clear(&frame);
        return;
    }
    struct call *call =
        exchange_begin(asking->host, asking->request, client->fd, caller, asking->row);
    call->fleeting = client->tunnel != NULL;
    budget_move(&call->hold, &client->upload.hold);
    if (good)
        table_handle(call, &frame);
    else
        call_fail(call, &error);
    frame_clear(&frame);
}

/* A webhook's own secret is all that its sender needs. */
static void hook(const struct asking *asking)
{
    static const struct table_row row = {.op = "deliver"};
    struct http_client *client = asking->client;
    struct delivery delivery = {0};
    struct error error;
    int refusal = check_method(asking, "POST", &error);
    if (!refusal)
        refusal = hook_check(asking->host, asking->request, asking->path, &delivery, &error);
    if (refusal) {
        /* libevent would keep the body until the sender had read its answer. */
        struct evbuffer *body = evhttp_request_get_input_buffer(asking->request);
        evbuffer_drain(body, evbuffer_get_length(body));
        response_error(asking->host, asking->request, refusal, &error);
        return;
    }
    struct call *call =
        exchange_begin(asking->host, asking->request, client->fd, client->caller, &row);
    budget_move(&call->hold, &client->upload.hold);
    hook_deliver(call, asking->request, &delivery);
}

void route_http_request(struct evhttp_request *request, void *host)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    struct asking asking = {host, request, http_client_asking(host, request), path ? path : ""};
    if (strncmp(asking.path, HOOK_PATH, strlen(HOOK_PATH)) == 0) {
        hook(&asking);
        return;
    }
    asking.bears_token =
        asking.client->remote &&
        http_client_identify(asking.client, header(&asking, "Authorization"), &asking.token_error);
    find_command(&asking);
    const struct file *file = files_find(asking.path);
    struct error error;
    int refusal = file ? check_method(&asking, "GET", &error) : check_sender(&asking, &error);
    if (!refusal && !file)
        refusal = check_command(&asking, &error);
    if (!refusal && !file)
        refusal = check_room(&asking, &error);

    if (refusal)
        response_error(host, request, refusal, &error);
    else if (file)
        response_bytes(host, request, HTTP_OK, file->type, file->bytes, file->size);
    else
        command(&asking);
}
