#include "host/flow/grant.h"

#include "common/hash.h"
#include "common/memory.h"
#include "common/trace.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/forecast.h"
#include "host/flow/journal.h"
#include "host/flow/occurrence.h"
#include "host/flow/replay_check.h"
#include "host/flow/tracing.h"

#include <stdlib.h>
#include <string.h>

static uint64_t add_node(uint64_t hash, const struct node *node)
{
    const char *name = node->entry.name ?: "";
    hash = hash_add(hash, &node->entry.kind, sizeof(node->entry.kind));
    return hash_add(hash, name, strlen(name) + 1);
}

/* Where code is, as far as a forecast goes: in which workflow and scope, and after what. */
static uint64_t point_of(const struct flow *flow, const struct body *body)
{
    uint64_t point = add_node(flow->options.program, body->node);
    return body->last_answered ? add_node(point, body->last_answered) : point;
}

/* Whether no other code of the run can be under way beside the body's. */
static bool is_sole_code(const struct body *body)
{
    const struct node *node = body->node;
    while (node->entry.kind == KIND_SCOPE && !node->concurrent)
        node = node->parent;
    return !node->parent && !body->synchronized &&
           !(body->last_answered && body->last_answered->concurrent);
}

bool grant_is_plain_step(const struct parsed_request *parsed)
{
    return parsed->kind == KIND_STEP && !parsed->concurrent && !parsed->policy.cleanup &&
           !(parsed->flags & ENTRY_ONCE) && parsed->problem.code == ERROR_NONE;
}

void grant_note_request(const struct flow *flow, const struct body *body,
                        const struct parsed_request *parsed)
{
    if (!flow->options.forecast || !is_sole_code(body))
        return;
    forecast_note(flow->options.forecast, point_of(flow, body),
                  grant_is_plain_step(parsed) ? parsed->request->header : NULL);
}

/* Whether a plain step that is not in the journal would begin at once. */
static bool would_begin(const struct flow *flow, const struct body *body)
{
    bool replayed = body->node->unvisited == 0 && flow->root->unreached_once == 0 &&
                    flow->notes.count == 0 && !flow->accepts_changes &&
                    replay_check_on_new_ground(flow, body->node);
    return replayed && !decide_paused(flow) && !flow->cancelled && !flow->timed_out &&
           !body->interruption && !body->returned_interruption &&
           journal_has_room(flow, body->node, 1, &(struct error){0});
}

static json_t *describe(const struct flow *flow, const struct grant *grant,
                        const struct entry *step, struct flow_span life)
{
    char *key = entry_step_key(step, flow->incarnation);
    json_t *parts[] = {json_incref(grant->name), json_integer(life.since),
                       json_integer(life.until), json_integer(grant->handle),
                       json_string_nocheck(key), json_integer(grant->given),
                       entry_step_place(step)};
    free(key);
    json_t *array = json_array();
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        json_array_append_new(array, parts[i]);
    return array;
}

static void add_rest(const struct flow *flow, json_t *description, json_t *options)
{
    if (!options && !tracing_current(flow))
        return;
    json_t *rest = json_pack("{sO*}", "options", options);
    trace_add_fields(rest, tracing_current(flow));
    json_array_append_new(description, rest);
}

bool grant_add(struct flow *flow, const struct flow_answer *answer, struct flow_span life)
{
    if (!flow->options.forecast || answer->caller != flow->last_wake.caller)
        return false;
    struct body *body = body_find(flow, flow->last_wake.handle);
    if (!body || !body->executing || !TAILQ_EMPTY(&body->open) || !is_sole_code(body))
        return false;
    const struct forecast_step *expected =
        forecast_find(flow->options.forecast, point_of(flow, body));
    if (!expected || !would_begin(flow, body))
        return false;

    const char *name = json_string_value(expected->name);
    struct entry step = {.parent = body->node->number,
                         .name = (char *)name,
                         .occurrence = occurrence_next(body, name)};
    if (journal_find(flow, body->node, KIND_STEP, name, step.occurrence))
        return false;
    grant_close(body);
    body->grant = (struct grant){json_incref(expected->name), flow->next_handle++, flow->now};
    json_t *description = describe(flow, &body->grant, &step, life);
    add_rest(flow, description, expected->options);
    json_object_set_new_nocheck(answer->frame.header, "grant", description);
    return true;
}

void grant_close(struct body *body)
{
    json_decref(body->grant.name);
    body->grant = (struct grant){0};
}
