#include "workers/c/place.h"

#include "common/limits.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

struct undo_call {
    rouse_undo *undo;
    struct rouse_bytes output;
};

struct rouse_bytes place_keep(const struct rouse *at, struct blob *blob)
{
    struct workflow *workflow = at->workflow;
    if (blob) {
        pthread_mutex_lock(&workflow->lock);
        *APPEND(workflow->kept, workflow->kept_count) = blob_ref(blob);
        pthread_mutex_unlock(&workflow->lock);
    }
    return (struct rouse_bytes){blob_data(blob), blob_size(blob)};
}

const char *place_keep_text(const struct rouse *at, const char *text)
{
    struct rouse_bytes bytes = rouse_text(text);
    struct blob *copy = blob_copy(bytes.data, bytes.size);
    const char *kept = place_keep(at, copy).data;
    blob_unref(copy);
    return kept;
}

const struct rouse_headers *place_keep_headers(const struct rouse *at, const json_t *fields)
{
    json_t *headers = json_object_get(fields, "headers"), *value;
    if (!headers)
        return NULL;
    const char *name;
    size_t size = 0;
    json_object_foreach (headers, name, value)
        size += strlen(name) + 1 + json_string_length(value) + 1;
    char *end;
    struct blob *texts = blob_reserve(size + 1, &end);
    json_object_foreach (headers, name, value)
        end = stpcpy(stpcpy(end, name) + 1, json_string_value(value) ?: "") + 1;
    *end = '\0';
    const void *kept = place_keep(at, texts).data;
    blob_unref(texts);
    return kept;
}

int64_t place_register_undo(const struct rouse *at, rouse_undo *undo)
{
    struct workflow *workflow = at->workflow;
    pthread_mutex_lock(&workflow->lock);
    int64_t index = (int64_t)workflow->undo_count;
    *APPEND(workflow->undos, workflow->undo_count) = undo;
    pthread_mutex_unlock(&workflow->lock);
    return index;
}

static rouse_undo *find_undo(struct workflow *workflow, const json_t *value)
{
    size_t index = (size_t)json_integer_value(value);
    pthread_mutex_lock(&workflow->lock);
    rouse_undo *undo = index < workflow->undo_count ? workflow->undos[index] : NULL;
    pthread_mutex_unlock(&workflow->lock);
    return undo;
}

static int call_undo(struct rouse *at, void *argument)
{
    const struct undo_call *call = argument;
    return call->undo ? call->undo(at, call->output) : rouse_fail(at, "the undo is unknown");
}

void place_set_error(struct rouse *at, enum error_code code, int status, const char *message)
{
    char *copy = memory_string(message);
    free(at->message);
    at->message = copy;
    at->code = code;
    at->status = status;
    at->final = at->certain = false;
}

void place_force_exit(struct rouse *at)
{
    if (pthread_equal(at->thread, pthread_self()))
        longjmp(at->exit, 1);
}

static int call(struct rouse *at, rouse_function *function, void *argument)
{
    at->thread = pthread_self();
    if (setjmp(at->exit))
        return ROUSE_INTERRUPTED;
    return function(at, argument);
}

/* The outcome borrows from `at`. */
static struct run_outcome enter(struct rouse *at, rouse_function *function, void *argument)
{
    int status = call(at, function, argument);
    offer_close(&at->offer, at->workflow->run, at->handle);
    if (blob_size(at->output) > LIMIT_PAYLOAD_BYTES) {
        rouse_fail_final(at, "its output is past the limit of %zu MiB", LIMIT_PAYLOAD_BYTES >> 20);
        return (struct run_outcome){.status = ROUSE_INVALID, .message = at->message, .final = true};
    }
    if (status == ROUSE_OK)
        return (struct run_outcome){.output = at->output};

    /* An operation's error explains the failure only if it is what was returned. */
    bool explained = at->message && (at->code == ERROR_NONE || at->status == status);
    char *why = !explained && at->attempt && attempt_check(at->attempt) == status
                    ? attempt_explain(at->attempt)
                    : NULL;
    if (why)
        rouse_fail(at, "%s", why);
    else if (!explained)
        rouse_fail(at, "returned %d", status);
    free(why);
    return (struct run_outcome){.status = status > 0 && status <= 255 ? status : ROUSE_FAILED,
                                .message = at->message,
                                .output = at->output,
                                .final = at->final,
                                .certain = at->certain,
                                .own = explained && at->code == ERROR_NONE};
}

static void leave(struct rouse *at)
{
    json_decref(at->grant);
    blob_unref(at->output);
    free(at->message);
}

/* The texts last as long as `fields`. */
static void read_trace(struct rouse_info *info, const json_t *fields)
{
    info->traceparent = json_string_value(json_object_get(fields, "traceparent")) ?: "";
    info->tracestate = json_string_value(json_object_get(fields, "tracestate")) ?: "";
}

void place_obey(const struct rouse *parent, const struct frame *directive, struct attempt *attempt,
                rouse_function *function, void *argument)
{
    const json_t *header = directive->header;
    const char *what = json_string_value(json_object_get(header, "do"));
    struct rouse at = {.workflow = parent->workflow,
                       .info = parent->info,
                       .attempt = attempt,
                       .replaying = json_is_true(json_object_get(header, "replaying")),
                       .handle = json_integer_value(json_object_get(header, "handle"))};
    struct undo_call undo;
    struct blob *payload = blob_ref(directive->payload);
    offer_accept(&at.offer, header, &payload);
    at.grant = json_incref(json_object_get(header, "grant"));

    if (attempt) {
        at.info.progress = rouse_text(json_string_value(json_object_get(header, "progress"))).data;
        at.info.key = rouse_text(json_string_value(json_object_get(header, "key"))).data;
        at.info.attempt = json_integer_value(json_object_get(header, "attempt"));
        at.info.began = json_integer_value(json_object_get(header, "now"));
        read_trace(&at.info, header);
    } else if (strcmp(what, "branch") == 0) {
        at.info.index = (size_t)json_integer_value(json_object_get(header, "index"));
        at.info.item = place_keep(&at, payload);
    } else if (strcmp(what, "undo") == 0) {
        undo.undo = find_undo(at.workflow, json_object_get(header, "undo"));
        undo.output = place_keep(&at, payload);
        /* Which operation an undo is handed to is no business of the undo's. */
        at.info.index = 0;
        at.info.item = rouse_text(NULL);
        function = call_undo;
        argument = &undo;
    }
    blob_unref(payload);

    struct run_outcome outcome = enter(&at, function, argument);
    if (strcmp(what, "try") != 0)
        outcome.output = NULL;
    if (attempt)
        run_end_attempt(attempt, at.handle, &outcome);
    else
        run_end(at.workflow->run, at.handle, &outcome);
    leave(&at);
}

static void obey_last(const struct frame *directive, void *top)
{
    place_obey(top, directive, NULL, call_undo, &(struct undo_call){0});
}

void place_run_workflow(struct run *run, rouse_function *function, void *argument)
{
    struct workflow workflow = {.run = run, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct rouse top = {
        .workflow = &workflow,
        .replaying = run->replaying,
        .info = {.instance = run->instance,
                 .type = run->type,
                 .machine = run->session->machine,
                 .fence = run->fence,
                 .scheduled_at = run->scheduled_at,
                 .key = "",
                 .progress = "",
                 .item = rouse_text(NULL)},
    };
    top.info.headers = place_keep_headers(&top, run->push.header);
    read_trace(&top.info, run->push.header);
    offer_accept(&top.offer, run->push.header, &run->push.payload);
    top.grant = json_incref(json_object_get(run->push.header, "grant"));
    struct run_outcome outcome = enter(&top, function, argument);
    /* What a stranded workflow returns may only be its answer to ROUSE_UNLOADED. */
    if (!run->stranded)
        run_finish(run, &outcome, obey_last, &top);

    leave(&top);
    for (size_t i = 0; i < workflow.kept_count; i++)
        blob_unref(workflow.kept[i]);
    free(workflow.kept);
    free(workflow.undos);
    pthread_mutex_destroy(&workflow.lock);
}
