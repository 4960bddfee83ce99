#include "host/flow/fetch.h"

#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/occurrence.h"
#include "host/flow/parse.h"
#include "host/flow/receive.h"
#include "host/flow/variables.h"

#include <stdlib.h>
#include <string.h>

/* One look-up serves up to this many parked requests or outcomes. */
#define LOOK_AHEAD 64

struct parked {
    uint64_t caller;
    struct frame request;
    struct node *node; /* in place of those two, an operation that has been put off */
    STAILQ_ENTRY(parked) link;
};

void fetch_init(struct fetch *fetch)
{
    STAILQ_INIT(&fetch->parked);
}

void fetch_clear(struct fetch *fetch)
{
    for (struct parked *parked; (parked = STAILQ_FIRST(&fetch->parked)); free(parked)) {
        STAILQ_REMOVE_HEAD(&fetch->parked, link);
        frame_clear(&parked->request);
    }
    for (size_t i = 0; i < fetch->outcome_count; i++)
        mail_clear(&fetch->outcomes[i]);
    free(fetch->outcomes);
}

void fetch_outcome_later(struct flow *flow, struct mail *item)
{
    /* A check has no store to ask, so to it the child is still running. */
    if (flow->options.checking)
        mail_clear(item);
    else
        *APPEND(flow->fetch.outcomes, flow->fetch.outcome_count) = *item;
    *item = (struct mail){0};
}

static bool outcomes_due(const struct fetch *fetch)
{
    return fetch->next_outcome < fetch->outcome_count;
}

bool fetch_pending(const struct flow *flow)
{
    return !STAILQ_EMPTY(&flow->fetch.parked) || outcomes_due(&flow->fetch);
}

static bool want_payload(const struct node *node, struct want *want)
{
    *want = (struct want){.kind = WANT_RECORD, .number = node->number};
    return node->left_bytes && !entry_has(&node->entry, ENTRY_VALUE_KEPT);
}

/* A race may have to give back any message that was taken inside it, even by a receive that replay
 * does not come to. */
static bool want_taken_message(const struct node *node, struct want *want)
{
    for (size_t i = 0; i < node->child_count; i++)
        if (want_taken_message(node->children[i], want))
            return true;
    return node->entry.kind == KIND_RECEIVE && want_payload(node, want);
}

static bool want_for_operation(struct flow *flow, const struct body *body,
                               const struct parsed_request *parsed, struct want *want)
{
    int64_t occurrence = occurrence_next(body, parsed->name);
    const struct node *node =
        journal_find(flow, body->node, parsed->kind, parsed->name, occurrence);
    bool is_race = node && (entry_has(&node->entry, ENTRY_ANY) || (parsed->flags & ENTRY_ANY));
    if (is_race && !entry_ended(&node->entry) && want_taken_message(node, want))
        return true;
    if (node && (node->entry.kind != parsed->kind || node->entry.state == STATE_NEW))
        node = NULL;
    if (node && want_payload(node, want))
        return true;
    if (node && entry_ended(&node->entry))
        return false;
    if (parsed->kind == KIND_RECEIVE)
        return !flow->options.checking && receive_want(flow, node, parsed, want);
    return parsed->kind == KIND_GET && variables_want(flow, parsed->name, want);
}

static struct body *body_of(const struct flow *flow, const struct frame *request)
{
    return body_find(flow, json_integer_value(json_object_get(request->header, "handle")));
}

static bool anything_left(const struct flow *flow)
{
    return flow->journal.may_want || flow->variables.others_left || flow->inbox.any_left;
}

/* Says whether the request needs something from the store. `want` borrows its name from it. */
static bool want_for(struct flow *flow, const struct frame *request, struct want *want)
{
    if (!anything_left(flow) || decide_paused(flow) || flow->options.stranded)
        return false;
    const struct body *body = body_of(flow, request);
    enum kind kind;
    struct parsed_request parsed;
    struct error error;
    return body && body->node->entry.kind != KIND_STEP &&
           kind_from_name(json_string_value(json_object_get(request->header, "op")), &kind) &&
           kind_is_operation(kind) &&
           parse_request(&parsed, kind, request, body, flow->now, &error) &&
           want_for_operation(flow, body, &parsed, want);
}

static bool want_for_put_off(struct flow *flow, const struct node *node, struct want *want)
{
    struct parsed_request parsed;
    struct error error;
    if (!node->put_off || !anything_left(flow) || decide_paused(flow) ||
        !parse_request(&parsed, node->entry.kind, &node->put_off->request, node->parent->body,
                       flow->now, &error))
        return false;
    if (parsed.kind == KIND_RECEIVE)
        return receive_want(flow, NULL, &parsed, want);
    return parsed.kind == KIND_GET && variables_want(flow, parsed.name, want);
}

static bool want_for_parked(struct flow *flow, const struct parked *parked, struct want *want)
{
    return parked->node ? want_for_put_off(flow, parked->node, want)
                        : want_for(flow, &parked->request, want);
}

/* A run that is ending asks the store for nothing, so it leaves the operation for the next. */
static void take_up(struct flow *flow, struct node *node)
{
    if (node->put_off && (decide_paused(flow) || flow->options.checking))
        decide_busy(flow, &node->busy, true);
    else if (node->put_off)
        node->put_off->take_up(flow, node);
}

void fetch_take_up(struct flow *flow, struct node *node)
{
    struct want want;
    if (flow->options.checking || (!fetch_pending(flow) && !want_for_put_off(flow, node, &want))) {
        take_up(flow, node);
        return;
    }
    struct parked *parked = memory_zeroed(sizeof(*parked));
    parked->node = node;
    STAILQ_INSERT_TAIL(&flow->fetch.parked, parked, link);
}

bool fetch_park(struct flow *flow, uint64_t caller, const struct frame *request)
{
    struct want want;
    if (!fetch_pending(flow) && !want_for(flow, request, &want))
        return false;
    struct body *body = body_of(flow, request);
    if (body && body->node->entry.kind == KIND_STEP)
        return false;
    if (flow->options.checking) {
        body_hold(flow, body);
        return true;
    }
    struct parked *parked = memory_zeroed(sizeof(*parked));
    parked->caller = caller;
    parked->request = (struct frame){json_incref(request->header), blob_ref(request->payload)};
    flow->fetch.parked_bytes += blob_size(request->payload);
    STAILQ_INSERT_TAIL(&flow->fetch.parked, parked, link);
    return true;
}

bool fetch_unpark(struct flow *flow, uint64_t *caller, struct frame *request)
{
    for (;;) {
        struct parked *first = STAILQ_FIRST(&flow->fetch.parked);
        struct want want;
        if (!first || outcomes_due(&flow->fetch) || want_for_parked(flow, first, &want))
            return false;
        STAILQ_REMOVE_HEAD(&flow->fetch.parked, link);
        struct parked parked = *first;
        free(first);
        if (!parked.node) {
            *caller = parked.caller;
            *request = parked.request;
            flow->fetch.parked_bytes -= blob_size(request->payload);
            return true;
        }
        take_up(flow, parked.node);
    }
}

static bool is_among(const struct want *wants, size_t count, const struct want *want)
{
    for (size_t i = 0; i < count; i++)
        if (wants[i].kind == want->kind && wants[i].number == want->number &&
            (!want->name || strcmp(wants[i].name, want->name) == 0))
            return true;
    return false;
}

struct want *fetch_wants(struct flow *flow, size_t *count)
{
    struct fetch *fetch = &flow->fetch;
    struct want *wants = NULL;
    *count = 0;
    fetch->outdated = false;
    for (size_t i = fetch->next_outcome; i < fetch->outcome_count && *count < LOOK_AHEAD; i++)
        *APPEND(wants, *count) =
            (struct want){.kind = WANT_OUTCOME, .number = fetch->outcomes[i].number};

    const struct parked *parked = wants ? NULL : STAILQ_FIRST(&fetch->parked);
    for (int i = 0; parked && i < LOOK_AHEAD; i++, parked = STAILQ_NEXT(parked, link)) {
        struct want want;
        if (!want_for_parked(flow, parked, &want) || is_among(wants, *count, &want))
            continue;
        want.name = memory_string(want.name);
        *APPEND(wants, *count) = want;
    }
    return wants;
}

static void supply_outcome(struct flow *flow, struct blob *data)
{
    struct mail *item = &flow->fetch.outcomes[flow->fetch.next_outcome++];
    item->data = blob_ref(data);
    item->left_bytes = 0;
    actions_take_outcome(flow, item);
    decide_consume(flow, item->number);
    mail_clear(item);
}

void fetch_supply(struct flow *flow, const struct want *want, struct supply *supply)
{
    if (want->kind == WANT_OUTCOME)
        supply_outcome(flow, supply->data);
    else if (want->kind == WANT_RECORD)
        journal_supply(flow, journal_record(flow, want->number), supply->data);
    else if (want->kind == WANT_VARIABLE && !flow->fetch.outdated)
        variables_supply(flow, want->name, supply);
    else if (want->kind == WANT_MESSAGES && !flow->fetch.outdated)
        receive_supply(flow, want, supply);
}
