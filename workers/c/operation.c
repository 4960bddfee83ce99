#include "workers/c/operation.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/repeatable.h"
#include "workers/c/exchange.h"
#include "workers/c/grant.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Code that calls this often after its run has stopped is ignoring what it is told. */
#define MOST_CALLS_AFTER_STOP 100

struct task {
    const struct rouse *parent;
    struct frame directive;
    struct rouse_branch code;
};

static int unexpected(struct rouse *at, void *argument)
{
    (void)argument;
    return rouse_fail(at, "the daemon asked for code that the operation does not have");
}

static struct rouse_branch code_for(const struct operation *operation, const json_t *directive)
{
    size_t index = (size_t)json_integer_value(json_object_get(directive, "index"));
    if (operation->code && operation->branch_count == 0)
        return *operation->code;
    return operation->code && index < operation->branch_count
               ? operation->code[index]
               : (struct rouse_branch){.function = unexpected};
}

static void run_task(void *argument)
{
    struct task *task = argument;
    place_obey(task->parent, &task->directive, NULL, task->code.function, task->code.argument);
    frame_clear(&task->directive);
    free(task);
}

static void try_or_clean_up(const struct rouse *at, const struct operation *operation,
                            struct attempt *attempt, const struct frame *directive, bool trying)
{
    struct rouse_branch code = code_for(operation, directive->header);
    if (!trying)
        code.function = operation->cleanup ? operation->cleanup : unexpected;
    attempt->deadline = trying && operation->timeout > 0
                            ? clock_after(clock_monotonic(), operation->timeout)
                            : ROUSE_FOREVER;
    if (attempt_check(attempt) != ROUSE_UNLOADED)
        place_obey(at, directive, attempt, code.function, code.argument);
}

/* Takes the contents of `directive`. */
static void obey(const struct rouse *at, const struct operation *operation,
                 struct exchange *exchange, struct frame *directive)
{
    const char *what = json_string_value(json_object_get(directive->header, "do"));
    bool trying = strcmp(what, "try") == 0, in_step = trying || strcmp(what, "cleanup") == 0;
    if (in_step)
        try_or_clean_up(at, operation, &exchange->attempt, directive, trying);
    if (in_step || exchange->run->stranded) {
        frame_clear(directive);
        return;
    }

    struct task *task = memory_zeroed(sizeof(*task));
    *task = (struct task){at, *directive, code_for(operation, directive->header)};
    *directive = (struct frame){0};

    if (!operation->parallel &&
        !json_is_true(json_object_get(task->directive.header, "concurrent"))) {
        run_task(task);
    } else if (!exchange_delegate(exchange, run_task, task)) {
        frame_clear(&task->directive);
        free(task);
    }
}

static int read_status(struct rouse *at, const json_t *reply)
{
    const char *name = json_string_value(json_object_get(reply, "error"));
    at->replaying = json_is_true(json_object_get(reply, "replaying"));
    enum error_code code = name ? error_from_name(name) : ERROR_NONE;
    json_int_t given = json_integer_value(json_object_get(reply, "status"));
    int status = !name                                               ? ROUSE_OK
                 : code == ERROR_FAILED && given > 0 && given <= 255 ? (int)given
                                                                     : error_exit_status(code);
    place_set_error(at, code, status,
                    name ? json_string_value(json_object_get(reply, "message")) : NULL);
    return status;
}

static int unloaded(struct rouse *at)
{
    place_set_error(at, ERROR_OWNERSHIP_LOST, ROUSE_UNLOADED, "the run is unloaded");
    return ROUSE_UNLOADED;
}

static int converse(struct rouse *at, struct operation *operation, struct frame *reply)
{
    struct run *run = at->workflow->run;
    struct request *request = &operation->request;
    if (rouse_unloaded(at))
        return unloaded(at);
    struct error error;
    if (!request_check(request, &error)) {
        place_set_error(at, error.code, ROUSE_INVALID, error.message);
        return ROUSE_INVALID;
    }
    if (!run->stranded && offer_take(&at->offer, request->header, reply))
        return read_status(at, reply->header);
    offer_close(&at->offer, run, at->handle);
    if (!at->attempt || !operation->allowed_in_step) {
        request_text(request, "token", run->token);
        request_option(request, "handle", at->handle);
    } else {
        repeatable_make(request->header);
    }

    struct exchange exchange;
    json_t *granted = grant_take(at->grant, request->header);
    json_decref(at->grant);
    at->grant = NULL;
    if (granted)
        exchange_open_granted(&exchange, run, request, granted);
    else
        exchange_open(&exchange, run, request, at->attempt ? EXCHANGE_LASTING : EXCHANGE_ORDINARY);
    enum exchange_event event;
    while ((event = exchange_next(&exchange, reply)) == EXCHANGE_DIRECTIVE)
        obey(at, operation, &exchange, reply);
    exchange_close(&exchange);
    /* A new host only acknowledges a try. The next run gets its outcome. */
    if (event == EXCHANGE_REPLY && run->stranded && !at->attempt) {
        frame_clear(reply);
        event = EXCHANGE_STOPPED;
    }
    if (event != EXCHANGE_REPLY)
        return unloaded(at);
    offer_accept(&at->offer, reply->header, &reply->payload);
    at->grant = json_incref(json_object_get(reply->header, "grant"));
    return read_status(at, reply->header);
}

static struct rouse_principal keep_principal(const struct rouse *at, const json_t *principal)
{
    const json_t *groups = json_object_get(principal, "groups");
    size_t count = json_array_size(groups), size = (count + 1) * sizeof(char *);
    const char **names = memory_zeroed(size);
    for (size_t i = 0; i < count; i++)
        names[i] = place_keep_text(at, json_string_value(json_array_get(groups, i)));
    struct blob *copy = blob_copy((const void *)names, size);
    struct rouse_principal kept = {
        .kind = place_keep_text(at, json_string_value(json_object_get(principal, "kind"))),
        .name = place_keep_text(at, json_string_value(json_object_get(principal, "name"))),
        .groups = (const void *)place_keep(at, copy).data,
    };
    blob_unref(copy);
    free((void *)names);
    return kept;
}

static struct rouse_cause keep_cause(const struct rouse *at, const json_t *reply)
{
    const json_t *cause = json_object_get(reply, "cause");
    return (struct rouse_cause){
        .instance = place_keep_text(at, json_string_value(json_object_get(cause, "instance"))),
        .status = place_keep_text(at, json_string_value(json_object_get(cause, "status"))),
        .reason = place_keep_text(at, json_string_value(json_object_get(cause, "reason"))),
    };
}

static void give_results(const struct rouse *at, const struct operation *operation,
                         const struct frame *reply)
{
    if (operation->payload)
        *operation->payload = place_keep(at, reply->payload);
    if (operation->principal)
        *operation->principal = keep_principal(at, json_object_get(reply->header, "principal"));
    if (operation->winner)
        *operation->winner = (size_t)json_integer_value(json_object_get(reply->header, "winner"));
    if (operation->patched)
        *operation->patched = json_is_true(json_object_get(reply->header, "patched"));
    if (operation->text)
        *operation->text = place_keep_text(
            at, json_string_value(json_object_get(reply->header, operation->text_key)));
    if (operation->question)
        *operation->question = json_integer_value(json_object_get(reply->header, "question"));
    if (operation->name) {
        const json_t *name = json_object_get(reply->header, "name");
        *operation->name = place_keep_text(
            at,
            json_string_value(name ? name : json_object_get(operation->request.header, "name")));
    }
    if (operation->headers)
        *operation->headers = place_keep_headers(at, reply->header);
    if (operation->traceparent)
        *operation->traceparent = place_keep_text(
            at, json_string_value(json_object_get(reply->header, "traceparent")) ?: "");
    if (operation->cause)
        *operation->cause = keep_cause(at, reply->header);
    request_read_id(reply->header, operation->instance);
}

int operation_perform(struct rouse *at, struct operation *operation)
{
    struct frame reply = {0};
    int status = ROUSE_INVALID;
    bool must_exit = false;

    if (atomic_exchange(&at->busy, true)) {
        /* The place is another function's, so the message cannot be left in it. */
        fprintf(stderr,
                "%s: %s was called with the struct rouse of an enclosing function; each function "
                "must use the one that it was given\n",
                program_invocation_short_name,
                json_string_value(json_object_get(operation->request.header, "op")));
    } else {
        status = converse(at, operation, &reply);
        must_exit = json_is_true(json_object_get(reply.header, "stop")) ||
                    (status == ROUSE_UNLOADED && ++at->calls_after_stop > MOST_CALLS_AFTER_STOP);
        at->busy = false;
    }

    give_results(at, operation, &reply);
    frame_clear(&reply);
    request_clear(&operation->request);
    if (must_exit)
        place_force_exit(at);
    return status;
}
