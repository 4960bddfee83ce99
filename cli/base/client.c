#include "cli/base/client.h"

#include "cli/base/local.h"
#include "cli/base/output.h"
#include "cli/base/relay.h"
#include "cli/base/remote.h"
#include "cli/base/run_env.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/quiet.h"
#include "common/run_file.h"
#include "common/rundir.h"
#include "common/text.h"
#include "common/trace.h"
#include "common/unix_socket.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Long enough for a command on the line after `roused &`. */
#define STARTING_MS 1000
#define CONNECT_GAP_MS 10
#define STORE_GAP_MS 500
#define HOST_GAP_MS 50

/* A worker's own daemon comes before the URL in an environment that it shares with others. */
const char *client_url_of_environment(void)
{
    const char *url = getenv("ROUSE_URL");
    return url && *url && !(getenv("ROUSE_SOCKET") && getenv("ROUSE_TYPE")) ? url : NULL;
}

void client_init(struct client *client, const struct invocation *invocation)
{
    const char *chosen = invocation_text(invocation, OPTION_SOCKET);
    const char *own = getenv("ROUSE_SOCKET");
    bool is_local = invocation_has(invocation, OPTION_LOCAL);
    if (is_local) {
        /* The first request reports what is wrong with the folders. */
        const struct local *local = local_find(&(struct error){0});
        chosen = local ? local->socket : "";
    }
    const char *given = invocation_text(invocation, OPTION_URL);
    const char *url = chosen ? NULL : given ?: client_url_of_environment();
    chosen = chosen ?: url;
    *client = (struct client){
        .path = chosen ? memory_string(chosen) : rundir_find_socket(),
        .fd = -1,
        .remote = url != NULL,
        .torn = url && !given && own && *own,
        .local = is_local,
        .in_run = run_env_token() && (!chosen || (own && strcmp(chosen, own) == 0)),
        .patience = STARTING_MS,
    };
}

void client_disconnect(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    relay_end(client->relay);
    client->relay = NULL;
    frame_reader_clear(&client->reader);
}

void client_clear(struct client *client)
{
    client_disconnect(client);
    free(client->path);
}

static bool open_connection(struct client *client, struct error *error)
{
    if (client->torn)
        return error_set(
            error, ERROR_INVALID,
            "both ROUSE_URL and ROUSE_SOCKET are set: unset one, or give --url or --socket");
    if (client->remote)
        return (client->fd = remote_connect(client->path, &client->relay, error)) >= 0;
    if (client->local && !client->in_run) {
        const struct local *local = local_find(error);
        if (!local || !local_reach(local, error))
            return false;
    }
    size_t length = strlen(client->path);
    if (length == 0 || length > UNIX_SOCKET_LONGEST_PATH)
        return error_set(error, ERROR_INVALID, "the socket's path has %zu bytes, not 1 to %zu",
                         length, UNIX_SOCKET_LONGEST_PATH);

    int64_t deadline = clock_monotonic() + client->patience;
    while ((client->fd = unix_socket_connect(client->path)) < 0) {
        int failure = errno;
        if (failure == EACCES || failure == EPERM)
            return error_set(error, ERROR_DENIED, "not permitted to use %s", client->path);
        if (clock_monotonic() >= deadline)
            return error_set(error, ERROR_UNAVAILABLE,
                             "no daemon at %s (%s); start roused, or name its socket with "
                             "--socket or ROUSE_SOCKET; for the work of `rouse run`, add --local",
                             client->path, strerror(failure));
        poll(NULL, 0, CONNECT_GAP_MS);
    }
    return true;
}

static bool is_among(const json_t *request, const char *const *ops)
{
    for (; *ops; ops++)
        if (strcmp(*ops, output_field(request, "op")) == 0)
            return true;
    return false;
}

/* Whether an operation leaves the journal alone, as those that a step may make do. */
static bool is_unrecorded(const json_t *request)
{
    return is_among(request, (const char *const[]){"input", "dir", "progress", NULL}) ||
           (run_env_in_step() && is_among(request, (const char *const[]){"emit", NULL}));
}

/* Whether it only reads, and any connection can answer it. */
static bool is_read(const json_t *request)
{
    static const char *const reads[] = {"show",      "list",   "history",    "variable", "logs",
                                        "wait",      "status", "health",     "machines", "metrics",
                                        "schedules", "stream", "payload",    "messages", "export",
                                        "approvals", "locks",  "token_list", "rates",    NULL};
    return !json_object_get(request, "token") && is_among(request, reads);
}

static bool is_harmless(const json_t *request)
{
    return is_read(request) || json_is_true(json_object_get(request, "dry_run")) ||
           is_among(request, (const char *const[]){"backup", "check", NULL});
}

static bool is_repeatable(const json_t *request)
{
    if (json_object_get(request, "token"))
        return run_env_in_step()
                   ? is_unrecorded(request)
                   : run_env_handle() == 0 && strcmp(output_field(request, "op"), "input") == 0;
    if (strcmp(output_field(request, "op"), "start") == 0)
        return json_object_get(request, "instance") != NULL;
    return json_object_get(request, "dedupe") || is_read(request);
}

static bool lose(struct client *client, struct error *error)
{
    if (client->in_run && !((client->repeatable || run_env_in_step()) && run_env_goes_on()))
        run_env_abandon(error->message);
    client->lost = true;
    client_disconnect(client);
    if (error->code == ERROR_UNAVAILABLE)
        error_set(error, ERROR_UNAVAILABLE, "the daemon went away before it answered%s",
                  client->harmless ? "" : "; the command may have taken effect");
    return false;
}

json_t *client_operation(json_t *request)
{
    if (!run_env_in_step())
        run_file_mark(run_env_file(), RUN_MARK_CALLING + getpid());
    json_object_set_new(request, "token", text_json(run_env_token()));
    json_object_set_new(request, "handle", json_integer(run_env_handle()));
    return request;
}

bool client_write(struct client *client, json_t *request, const struct blob *payload,
                  struct error *error)
{
    if (client->fd < 0) {
        if (!open_connection(client, error))
            return false;
        json_object_set_new(request, "protocol", json_integer(PROTOCOL_VERSION));
    }
    return frame_write(client->fd, request, blob_data(payload), blob_size(payload), error);
}

static bool write_request(struct client *client, json_t *request, const struct blob *payload,
                          struct error *error)
{
    if (client_write(client, request, payload, error))
        return true;
    if (error->code != ERROR_UNAVAILABLE)
        return false;
    if (client->fd >= 0)
        return lose(client, error);
    if (client->in_run)
        run_env_abandon(error->message);
    return false;
}

/* Whatever starts an instance or sends a message does so in the trace of this process. */
static void add_trace(json_t *request)
{
    static bool warned;
    const char *op = output_field(request, "op"), *given = getenv("TRACEPARENT");
    if (!given || !*given ||
        (strcmp(op, "start") != 0 && strcmp(op, "call") != 0 && strcmp(op, "send") != 0 &&
         strcmp(op, "ask") != 0))
        return;
    char *trace = trace_from_environment();
    if (!trace && !warned) {
        warned = true;
        output_message("warning: TRACEPARENT is ignored, since it is not a W3C traceparent");
    }
    trace_add_fields(request, trace);
    free(trace);
}

bool client_send(struct client *client, json_t *request, const struct blob *payload,
                 struct error *error)
{
    json_object_set_new(request, "id", json_integer(++client->last_id));
    add_trace(request);
    client->operating = json_object_get(request, "token") != NULL;
    client->harmless = is_harmless(request);
    client->repeatable = client->in_run && is_repeatable(request);
    if (client->operating && !is_unrecorded(request))
        run_file_note_operation(run_env_file());
    bool sent = write_request(client, request, payload, error);
    json_decref(request);
    return sent;
}

void client_tell(struct client *client, json_t *request, const struct blob *payload)
{
    struct error error;
    if (!write_request(client, request, payload, &error))
        run_env_abandon(error.message);
    json_decref(request);
}

bool client_receive(struct client *client, struct frame *reply, struct error *error)
{
    *reply = (struct frame){0};
    if (!frame_read(client->fd, &client->reader, reply, error))
        return lose(client, error);
    /* A restart has ended a remote wait, and is about to close the connection. */
    if (json_object_get(reply->header, "again")) {
        client->lost = true;
        client_disconnect(client);
    }
    return client_accept(client, reply, error);
}

bool client_accept(const struct client *client, const struct frame *reply, struct error *error)
{
    if (client->operating && !json_is_true(json_object_get(reply->header, "replaying")))
        quiet_end();
    if (frame_check(reply->header, error))
        return true;
    /* A new host knows nothing of a try until its `rouse step` has rejoined. */
    if (client->in_run && error->code == ERROR_OWNERSHIP_LOST &&
        !(client->repeatable && run_env_goes_on()))
        run_env_abandon(error->message);
    if (client->in_run && json_is_true(json_object_get(reply->header, "stop")))
        run_env_stop_scope();
    return false;
}

bool client_call(struct client *client, json_t *request, const struct blob *payload,
                 struct frame *reply, struct error *error)
{
    *reply = (struct frame){0};
    bool answered;
    int64_t deadline = clock_monotonic() + client->patience;
    for (;;) {
        client->lost = false;
        answered = client_send(client, json_incref(request), payload, error) &&
                   client_receive(client, reply, error);
        json_t *again = json_object_get(reply->header, "again");
        if (again && strcmp(output_field(again, "op"), output_field(request, "op")) == 0) {
            json_object_update(request, again);
            frame_clear(reply);
            continue;
        }
        /* A read may have reached a host that was dying, while the next one starts. */
        if (!answered && !client->in_run && client->lost && error->code == ERROR_UNAVAILABLE &&
            is_read(request) && clock_monotonic() < deadline) {
            frame_clear(reply);
            poll(NULL, 0, HOST_GAP_MS);
            continue;
        }
        if (answered || !client->in_run)
            break;
        bool new_host = client->lost || error->code == ERROR_OWNERSHIP_LOST;
        if (new_host ? !client->repeatable : error->code != ERROR_UNAVAILABLE)
            break;
        frame_clear(reply);
        poll(NULL, 0, new_host ? HOST_GAP_MS : STORE_GAP_MS);
    }
    json_decref(request);
    return answered;
}

json_t *client_query(struct client *client, json_t *request, struct error *error)
{
    struct frame reply;
    json_t *answer = NULL;
    if (client_call(client, request, NULL, &reply, error)) {
        output_warning(reply.header);
        json_error_t cause;
        answer = json_loadb(blob_data(reply.payload), blob_size(reply.payload), 0, &cause);
        if (!answer)
            error_set(error, ERROR_PROTOCOL, "the daemon's answer is not JSON: %s", cause.text);
    }
    frame_clear(&reply);
    return answer;
}

bool client_pages(struct client *client, json_t *request,
                  void (*visit)(json_t *page, void *context), void *context, struct error *error)
{
    json_t *page;
    bool more = true;
    while (more && (page = client_query(client, json_incref(request), error))) {
        visit(page, context);
        json_t *next = json_object_get(page, "next");
        more = next && !json_is_null(next);
        json_object_set(request, "after", next);
        json_decref(page);
    }
    json_decref(request);
    return !more;
}

bool client_call_once(const struct invocation *invocation, json_t *request,
                      const struct blob *payload, struct frame *reply, struct error *error)
{
    struct client client;
    client_init(&client, invocation);
    bool answered = client_call(&client, request, payload, reply, error);
    client_clear(&client);
    return answered;
}

json_t *client_query_once(const struct invocation *invocation, json_t *request, struct error *error)
{
    struct client client;
    client_init(&client, invocation);
    json_t *answer = client_query(&client, request, error);
    client_clear(&client);
    return answer;
}
