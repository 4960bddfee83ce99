#include "host/flow/emit.h"

#include "common/field.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"

#include <string.h>
#include <sys/param.h>

#define MOST_TOGETHER 128

static bool check_items(const struct emit *emit, struct error *error)
{
    for (struct stream_cursor item = {0}; stream_next_emitted(emit, &item);) {
        if (item.size > LIMIT_ITEM_BYTES)
            return error_set(error, ERROR_LIMIT, "an item has %zu bytes, and the limit is %zu KiB",
                             item.size, LIMIT_ITEM_BYTES >> 10);
        if (item.count > LIMIT_EMIT_LINES)
            return error_set(error, ERROR_LIMIT, "one emit has at most %d lines", LIMIT_EMIT_LINES);
    }
    return true;
}

bool emit_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    struct emit emit = {.data = parsed->request->payload};
    if (!field_flag(parsed->request->header, "lines", &emit.lines, error))
        return false;
    check_items(&emit, &parsed->problem);
    return true;
}

struct action emit_action(const struct parsed_request *parsed, struct blob *payload)
{
    return (struct action){.kind = ACTION_EMIT,
                           .emit = {.name = memory_string(parsed->name),
                                    .data = blob_ref(payload),
                                    .lines = json_is_true(parse_optional(parsed, "lines"))}};
}

/* Requests that follow one another cost the store one look-up together. Returns the request that
 * `emit` can follow, or NULL. */
static struct emit *emit_to_follow(const struct changes *changes, const struct emit *emit)
{
    if (changes->action_list_count == 0)
        return NULL;
    struct emit *last = &changes->action_lists[changes->action_list_count - 1].actions[0].emit;
    if (!last->key || strcmp(last->key, emit->key) != 0 || last->attempt != emit->attempt ||
        strcmp(last->name, emit->name) != 0)
        return NULL;
    int count = 1;
    for (; last->next; last = last->next)
        count++;
    return count < MOST_TOGETHER ? last : NULL;
}

void emit_in_step(struct flow *flow, const struct node *step, uint64_t caller,
                  const struct frame *request)
{
    struct parsed_request parsed;
    struct error error;
    const char *dedupe = NULL;
    if (!parse_request(&parsed, KIND_EMIT, request, step->body, flow->now, &error) ||
        !field_name(request->header, "dedupe", &dedupe, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    if (parsed.problem.code != ERROR_NONE) {
        decide_refuse(flow, caller, &parsed.problem);
        return;
    }
    struct action action = emit_action(&parsed, request->payload);
    action.emit.step = explain_path(step);
    action.emit.key = entry_step_key(&step->entry, flow->incarnation);
    /* A cleanup counts as the try that it follows. */
    action.emit.attempt =
        MAX(step->entry.tries + (!step->step->cleaning || step->step->cut_off), 1);
    action.emit.dedupe = memory_string(dedupe);
    struct changes *changes = &flow->decisions.changes;
    /* Only a try that has outlived a host repeats a request. */
    struct emit *last = flow->options.stranded ? NULL : emit_to_follow(changes, &action.emit);
    if (last) {
        last->next = memory_zeroed(sizeof(*last));
        *last->next = action.emit;
    } else {
        struct action_list *list = APPEND(changes->action_lists, changes->action_list_count);
        *APPEND(list->actions, list->action_count) = action;
    }
    decide_reply(flow, caller, json_object(), NULL);
}
