#include "host/commands/inspect.h"

#include "common/field.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/pinning.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/commands/held.h"
#include "host/commands/history_json.h"
#include "host/engine/run.h"
#include "host/engine/work.h"
#include "host/flow/flow.h"

#include <stdlib.h>
#include <sys/param.h>

/* The store ends a page sooner if its rows are large. */
#define LONGEST_PAGE 200

/* A follower of a stream asks again after one of these pauses. It takes the short one while the
 * last item is more recent than LIVELY_MS. */
#define SHORT_PAUSE_MS 20
#define LONG_PAUSE_MS 200
#define LIVELY_MS 2000

static const char *instance_of(const struct store_op *op)
{
    switch (op->kind) {
    case STORE_SHOW:
        return op->show.id;
    case STORE_HISTORY:
        return op->history.id;
    case STORE_STREAM:
        return op->stream.id;
    case STORE_MESSAGES:
        return op->messages.id;
    case STORE_LOGS:
        return op->logs.id;
    default:
        return NULL;
    }
}

/* Submits `op` if its request was good, and otherwise answers with the error that it holds. */
static void ask(struct call *call, struct store_op *op, bool good,
                void (*done)(struct store_op *op, void *context))
{
    if (good) {
        op->permitted = access_permitted(call->host->config, call->caller);
        store_client_share(op, call->asker, instance_of(op));
        store_client_submit(call->host, op, done, call);
        return;
    }
    call_fail(call, &op->error);
    store_op_free(op);
}

static bool failed(const struct store_op *op, struct call *call)
{
    if (op->error.code != ERROR_NONE)
        call_fail(call, &op->error);
    return op->error.code != ERROR_NONE;
}

static bool copy_name(const json_t *header, const char *key, char **copy, struct error *error)
{
    const char *name = NULL;
    bool good = field_required_name(header, key, &name, error);
    *copy = good ? memory_string(name) : NULL;
    return good;
}

static bool read_page(const json_t *header, int64_t *after, int *limit, struct error *error)
{
    int64_t asked = LONGEST_PAGE;
    bool good = field_integer(header, "after", 0, INT64_MAX, after, error) &&
                field_integer(header, "limit", 1, INT64_MAX, &asked, error);
    *limit = (int)MIN(asked, LONGEST_PAGE);
    return good;
}

static json_t *problem_at(const struct host *host, const struct address *address)
{
    struct error error;
    const struct config_service *service = config_resolve(host->config, address, &error);
    if (!service)
        return text_json(error.message);
    const char *reason = service_workers_record(host, address->type)->reason;
    if (reason && address_equal(address, &service->address))
        return text_json(reason);
    const struct work *work = work_find(host, address);
    return text_json(work ? work_problem(work) : NULL);
}

/* Whether a new instance of its type would get another address than this. */
static bool is_left_behind(const struct host *host, const struct address *address)
{
    const struct config_service *service = config_service(host->config, address->type);
    if (!service)
        return false;
    struct address current;
    struct error error;
    bool differs = pinning_address(service, &current, &error) && !address_equal(address, &current);
    address_clear(&current);
    return differs;
}

/* Adds what only this machine knows: `problem`, `movable` and `held`. */
static void explain(const struct host *host, const struct store_show *show)
{
    json_t *description = show->description;
    bool retryable = json_is_true(json_object_get(description, "retryable"));
    if (instance_status_finished(show->status) && !retryable)
        return;
    json_t *named = json_copy(json_object_get(description, "address"));
    json_object_set_new(named, "type", json_string(show->type));
    struct address address = {0};
    struct error error;
    bool known = address_from_json(named, &address, &error);
    bool stuck = retryable;
    if (!retryable && known) {
        json_t *problem = problem_at(host, &address);
        stuck = !json_is_null(problem);
        json_object_set_new(description, "problem", problem);
        json_object_set_new(description, "held",
                            text_json(held_reason(host, description, &address)));
    } else if (!retryable) {
        json_object_set_new(description, "problem", text_json(error.message));
    }
    if (known && stuck && is_left_behind(host, &address))
        json_object_set_new(description, "movable", json_true());
    address_clear(&address);
    json_decref(named);
}

/* While an instance is loaded, the store has only the first of the names that it waits for. */
static void complete_awaited(const struct host *host, const struct store_show *show)
{
    json_t *names = json_object_get(show->description, "waiting_for");
    json_t *count = json_object_get(show->description, "waiting_count");
    const struct run *run = run_by_row(host, show->row);
    if (json_integer_value(count) == (json_int_t)json_array_size(names) || !run || !run->flow)
        return;
    struct standing standing;
    flow_standing(run->flow, &standing);
    size_t all = json_array_size(standing.waiting_for);
    json_integer_set(count, (json_int_t)all);
    json_array_clear(names);
    for (size_t i = 0, bytes = 0; i < MIN(all, LIMIT_SHOWN_NAMES) && bytes < LIMIT_SHOWN_NAME_BYTES;
         i++) {
        json_t *name = json_array_get(standing.waiting_for, i);
        json_array_append(names, name);
        bytes += json_string_length(name);
    }
    standing_clear(&standing);
}

static void add_steps_in_doubt(const struct store_show *show)
{
    static const char *const keys[] = {"number", "name",  "path",   "arguments",
                                       "key",    "began", "message"};
    const char *incarnation = json_string_value(json_object_get(show->description, "incarnation"));
    json_t *steps = json_array();
    for (size_t i = 0; i < show->in_doubt_shown; i++) {
        json_t *operation = flow_describe(&show->in_doubt[i], incarnation), *step = json_object();
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            json_object_set(step, keys[k], json_object_get(operation, keys[k]) ?: json_null());
        json_array_append_new(steps, step);
        json_decref(operation);
    }
    json_object_set_new(show->description, "in_doubt", steps);
    json_object_set_new(show->description, "in_doubt_count", json_integer(show->in_doubt_count));
}

static void on_shown(struct store_op *op, void *context)
{
    struct call *call = context;
    if (failed(op, call))
        return;
    explain(call->host, &op->show);
    complete_awaited(call->host, &op->show);
    add_steps_in_doubt(&op->show);
    call_reply_document(call, json_incref(op->show.description));
}

void inspect_show(struct call *call, const struct frame *request)
{
    struct store_op *op = store_op_new(STORE_SHOW);
    ask(call, op, copy_name(request->header, "instance", &op->show.id, &op->error), on_shown);
}

static void on_history(struct store_op *op, void *context)
{
    if (!failed(op, context))
        call_reply_document(context, history_json(&op->history));
}

void inspect_history(struct call *call, const struct frame *request)
{
    struct store_op *op = store_op_new(STORE_HISTORY);
    ask(call, op,
        copy_name(request->header, "instance", &op->history.id, &op->error) &&
            field_integer(request->header, "round", 1, INT64_MAX, &op->history.round, &op->error) &&
            read_page(request->header, &op->history.after, &op->history.limit, &op->error),
        on_history);
}

static void on_logs(struct store_op *op, void *context)
{
    const struct store_logs *logs = &op->logs;
    if (!failed(op, context))
        call_reply_document(context,
                            json_pack("{s:O,s:I,s:I,s:s}", "lines", logs->lines, "dropped",
                                      (json_int_t)logs->dropped, "next", (json_int_t)logs->next,
                                      "status", instance_status_name(logs->status)));
}

void inspect_logs(struct call *call, const struct frame *request)
{
    struct store_op *op = store_op_new(STORE_LOGS);
    ask(call, op,
        copy_name(request->header, "instance", &op->logs.id, &op->error) &&
            field_integer(request->header, "after", 0, INT64_MAX, &op->logs.after, &op->error),
        on_logs);
}

static void on_messages(struct store_op *op, void *context)
{
    int64_t next = op->messages.next;
    if (!failed(op, context))
        call_reply_document(context, json_pack("{s:O,s:o}", "messages", op->messages.messages,
                                               "next", next ? json_integer(next) : json_null()));
}

void inspect_messages(struct call *call, const struct frame *request)
{
    struct store_op *op = store_op_new(STORE_MESSAGES);
    ask(call, op,
        copy_name(request->header, "instance", &op->messages.id, &op->error) &&
            field_integer(request->header, "after", 0, INT64_MAX, &op->messages.after, &op->error),
        on_messages);
}

static void on_stream(struct store_op *op, void *context)
{
    struct call *call = context;
    const struct store_stream *page = &op->stream;
    if (failed(op, call))
        return;
    bool lively = store_client_now(call->host) - page->last_at < LIVELY_MS;
    int pause = lively ? SHORT_PAUSE_MS : LONG_PAUSE_MS;
    call_reply(call,
               json_pack("{s:O,s:I,s:I,s:s,s:b,s:b,s:i}", "items", page->items, "next",
                         (json_int_t)page->next, "dropped", (json_int_t)page->dropped, "status",
                         instance_status_name(page->status), "caught_up", page->caught_up, "ended",
                         page->caught_up && instance_status_finished(page->status), "pause",
                         page->caught_up ? pause : 0),
               page->data);
}

void inspect_stream(struct call *call, const struct frame *request)
{
    struct store_op *op = store_op_new(STORE_STREAM);
    ask(call, op,
        copy_name(request->header, "instance", &op->stream.id, &op->error) &&
            copy_name(request->header, "name", &op->stream.name, &op->error) &&
            field_integer(request->header, "after", 0, INT64_MAX, &op->stream.after, &op->error),
        on_stream);
}
