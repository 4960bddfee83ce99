#include "host/flow/flow.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/body.h"
#include "host/flow/catch_up.h"
#include "host/flow/children.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/fetch.h"
#include "host/flow/grant.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/locks.h"
#include "host/flow/loss.h"
#include "host/flow/offer.h"
#include "host/flow/order.h"
#include "host/flow/question.h"
#include "host/flow/receive.h"
#include "host/flow/repair.h"
#include "host/flow/route.h"
#include "host/flow/scope.h"
#include "host/flow/step.h"
#include "host/flow/timers.h"
#include "host/flow/try.h"
#include "host/flow/try_note.h"
#include "host/flow/undo.h"
#include "host/flow/variables.h"

#include <stdlib.h>
#include <sys/param.h>

#define BRIEF_NAMES 100

/* Interrupts the whole workflow, after a cancel or at its deadline. */
static void interrupt_all(struct flow *flow)
{
    try_stop_all(flow);
    if (flow->options.stranded)
        try_interrupt_all(flow);
    else if (flow->cancelled_now || flow->timed_out)
        children_hurry(flow);
    body_interrupt(flow, flow->root->body,
                   flow->cancelled ? INTERRUPTION_CANCEL : INTERRUPTION_DEADLINE);
}

static void check_deadline(struct flow *flow)
{
    if (flow->deadline > flow->now || flow_over(flow))
        return;
    flow->deadline = NEVER;
    flow->timed_out = true;
    interrupt_all(flow);
}

static void advance(struct flow *flow, int64_t now)
{
    flow->now = now;
    check_deadline(flow);
    if (flow->busy_until <= model_real_now(flow))
        flow->busy_until = NEVER;
    struct node *node;
    while (!flow_over(flow) && (node = timers_pop(&flow->timers, now)))
        kind_table[node->entry.kind].expire(flow, node);
    while ((node = timers_pop(&flow->try_timers, now)))
        step_review(flow, node);
    catch_up_review(flow, step_proceed);
}

/* Applies an operator's retry or resolve. These are sent only to a suspended or failed instance, so
 * they can be in the inbox only at a load. */
static void apply_repair(struct flow *flow, const struct mail *item)
{
    if (item->kind == MAIL_RETRY)
        repair_retry_suspended(flow);
    else if (item->kind == MAIL_REVIVE)
        repair_retry_failed(flow);
    else if (item->kind == MAIL_RESOLVE_DONE || item->kind == MAIL_RESOLVE_AGAIN)
        repair_resolve(flow, item->record, item->kind == MAIL_RESOLVE_DONE, item->data);
}

static void deliver(struct flow *flow, struct mail *item)
{
    if (item->kind == MAIL_MESSAGE) {
        receive_deliver(flow, item);
        return;
    }
    if (item->left_bytes) {
        fetch_outcome_later(flow, item);
        return;
    }
    if (item->kind == MAIL_OUTCOME)
        actions_take_outcome(flow, item);
    else if (item->kind == MAIL_LOCK)
        scope_hear_of_lock(flow, item);
    else if (item->kind == MAIL_WAKE)
        repair_wake(flow, item->sent);

    /* An acceptance of changed code stays in the inbox until the instance is idle or the run is
     * over, so that it still holds if the run crashes part of the way through its replay. */
    if (item->kind == MAIL_ACCEPT_CHANGES || item->kind == MAIL_FORCE_CHANGES) {
        flow->accepts_changes = true;
        flow->forces_changes |= item->kind == MAIL_FORCE_CHANGES;
        *APPEND(flow->acceptances, flow->acceptance_count) = item->number;
    } else {
        decide_consume(flow, item->number);
    }
    mail_clear(item);
}

static void restore(struct flow *flow, struct instance *instance)
{
    variables_load(flow, instance);
    for (size_t i = 0; i < instance->mail_count; i++)
        apply_repair(flow, &instance->mail[i]);
    loss_load(flow);
    question_load(flow);
    scope_restore_locks(flow);
    variables_restore_uses(flow);
    for (size_t i = 0; i < instance->mail_count; i++)
        deliver(flow, &instance->mail[i]);
    for (size_t i = 0; i < flow->journal.record_count; i++)
        if (!flow->options.checking && step_in_doubt(flow->journal.records[i]))
            step_suspend_in_doubt(flow, flow->journal.records[i]);
}

struct flow *flow_load(struct instance *instance, const struct flow_options *options, int64_t now,
                       struct error *error)
{
    struct flow *flow = memory_zeroed(sizeof(*flow));
    flow->id = memory_string(instance->id);
    flow->incarnation = memory_string(instance->incarnation);
    flow->starter = starter_copy(&instance->starter);
    flow->folder = memory_string(instance->folder);
    flow->trace = memory_string(instance->trace);
    flow->input = blob_ref(instance->input);
    flow->fetch.expected_bytes = options->stranded ? 0 : instance->largest_left;
    flow->options = *options;
    flow->crashed = instance->crashed;
    flow->cancelled = instance->cancelled;
    flow->cancelled_now = instance->cancelled && instance->cancelled_now;
    flow->deadline = instance->deadline ? instance->deadline : NEVER;
    flow->now = now;
    flow->busy_until = flow->order.review_at = NEVER;
    TAILQ_INIT(&flow->running);
    try_note_load(flow, instance);
    locks_init(&flow->locks);
    TAILQ_INIT(&flow->key_locks.waiting);
    receive_init(&flow->inbox, instance);
    fetch_init(&flow->fetch);

    if (journal_load(flow, instance, error)) {
        /* A stranded flow's workflow never opens an operation, so it is busy to the end. */
        if (!options->stranded)
            restore(flow, instance);
        order_load(flow);
        body_begin(flow, flow->root, 0, NULL, NULL);
        if (flow->cancelled)
            interrupt_all(flow);
        check_deadline(flow);
    } else {
        flow_free(flow);
        flow = NULL;
    }
    instance_clear(instance);
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    flow_decisions_clear(&flow->decisions);
    order_clear(&flow->order);
    map_clear(&flow->digests, NULL);
    journal_clear(&flow->journal);
    timers_clear(&flow->timers);
    timers_clear(&flow->try_timers);
    try_note_unload(flow);
    map_clear(&flow->rejoined, NULL);
    map_clear(&flow->recorded_handles, NULL);
    receive_clear(&flow->inbox);
    locks_clear(&flow->locks);
    free((void *)flow->key_locks.kept);
    variables_clear(flow);
    fetch_clear(&flow->fetch);
    map_clear(&flow->bodies, NULL);
    map_clear(&flow->displaced, NULL);
    blob_unref(flow->input);
    blob_unref(flow->result);
    free(flow->catch_up.steps);
    free(flow->acceptances);
    free(flow->reason);
    free(flow->incarnation);
    starter_clear(&flow->starter);
    free(flow->folder);
    free(flow->trace);
    free(flow->message_trace);
    free(flow->id);
    free(flow);
}

static void take_request(struct flow *flow, uint64_t caller, const struct frame *request)
{
    route_request(flow, caller, request);
    advance(flow, flow->now);
}

void flow_request(struct flow *flow, uint64_t caller, const struct frame *request, int64_t now)
{
    advance(flow, now);
    if (!fetch_park(flow, caller, request))
        take_request(flow, caller, request);
}

bool flow_waits_for_store(const struct flow *flow)
{
    return fetch_pending(flow) && !flow_over(flow);
}

struct want *flow_wants(struct flow *flow, size_t *count)
{
    return fetch_wants(flow, count);
}

void flow_supply(struct flow *flow, const struct want *wants, struct supply *supplies, size_t count,
                 int64_t now)
{
    flow->now = now;
    flow->fetch.expected_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        if (!flow_over(flow))
            fetch_supply(flow, &wants[i], &supplies[i]);
        supply_clear(&supplies[i]);
    }
    advance(flow, now);
    uint64_t caller;
    for (struct frame request; fetch_unpark(flow, &caller, &request); frame_clear(&request))
        take_request(flow, caller, &request);
}

void flow_deliver(struct flow *flow, struct mail *item, int64_t now)
{
    flow->now = now;
    if (flow_over(flow) || flow->options.stranded) {
        mail_clear(item);
        return;
    }
    /* Timers that were due before the item was sent expire first. Later timers must wait until it
     * has been delivered, so that a message that was sent in time beats its timeout. */
    struct node *node;
    while ((node = timers_pop(&flow->timers, (item->sent < now ? item->sent : now) - 1)))
        kind_table[node->entry.kind].expire(flow, node);
    bool wakes = item->kind == MAIL_WAKE;
    deliver(flow, item);
    if (wakes)
        advance(flow, now);
}

void flow_cancel(struct flow *flow, int64_t now)
{
    flow->now = now;
    if (flow_over(flow))
        return;
    flow->cancelled = true;
    interrupt_all(flow);
}

void flow_cancel_now(struct flow *flow, int64_t now)
{
    flow->cancelled_now = true;
    flow_cancel(flow, now);
}

void flow_note_tries(struct flow *flow)
{
    try_note_all(flow);
}

void flow_warn(struct flow *flow, const char *kind, const char *message)
{
    decide_warn(flow, kind, message);
}

char *flow_name_handle(const struct flow *flow, int64_t handle)
{
    const struct body *body = body_find(flow, handle);
    return body ? explain_path(body->node) : NULL;
}

void flow_tick(struct flow *flow, int64_t now)
{
    advance(flow, now);
}

void flow_drain(struct flow *flow)
{
    flow->draining = true;
}

size_t flow_bytes(const struct flow *flow)
{
    const struct journal *journal = &flow->journal;
    size_t payloads = blob_size(flow->input) + journal->bytes + journal->kept_values_bytes -
                      journal->left_bytes + flow->inbox.bytes + flow->variables.bytes +
                      flow->fetch.parked_bytes + flow->fetch.expected_bytes + flow->order.bytes +
                      flow->retried_call_bytes;
    return INSTANCE_BASE_BYTES + payloads + journal->node_count * INSTANCE_ITEM_BYTES;
}

void flow_take(struct flow *flow, struct flow_decisions *decisions)
{
    if (flow_status(flow) != INSTANCE_EXECUTING || flow->starts_over)
        while (flow->acceptance_count > 0)
            decide_consume(flow, flow->acceptances[--flow->acceptance_count]);
    journal_take(flow, &flow->decisions.changes);
    flow->decisions.number = ++flow->taken;
    *decisions = flow->decisions;
    flow->decisions = (struct flow_decisions){0};
}

void flow_release(struct flow *flow, uint64_t saved, int64_t now, struct flow_decisions *released)
{
    *released = (struct flow_decisions){0};
    flow->now = now;
    /* A parked request may be the one that has the next turn. */
    if (flow_waits_for_store(flow)) {
        flow->order.review_at = NEVER;
        return;
    }
    for (struct body *body; (body = order_release(flow, saved, released));)
        body_woken(flow, body);
}

void flow_offer(struct flow *flow, struct frame *push)
{
    offer_add(flow, flow->root->body, NULL, push);
}

bool flow_grant(struct flow *flow, const struct flow_answer *answer, struct flow_span life,
                int64_t now)
{
    /* A timer that is due may interrupt the code, and a request would wait for a fetch. */
    if (flow_next_timer(flow) <= now || fetch_pending(flow))
        return false;
    flow->now = now;
    return grant_add(flow, answer, life);
}

const char *flow_trace(const struct flow *flow)
{
    return flow->trace;
}

bool flow_ordered(const struct flow *flow)
{
    return flow->journal.ordered;
}

void flow_decisions_clear(struct flow_decisions *decisions)
{
    changes_clear(&decisions->changes);
    for (size_t i = 0; i < decisions->answer_count; i++)
        frame_clear(&decisions->answers[i].frame);
    free(decisions->answers);
    *decisions = (struct flow_decisions){0};
}

int64_t flow_next_timer(const struct flow *flow)
{
    if (flow_over(flow))
        return NEVER;
    int64_t for_code = model_clock_time(flow, MIN(flow->order.review_at, flow->busy_until));
    int64_t timer = MIN(timers_next(&flow->timers), for_code);
    int64_t step_timer = MIN(timers_next(&flow->try_timers), catch_up_due(flow));
    return MIN(MIN(timer, step_timer), flow->deadline);
}

bool flow_step_running(const struct flow *flow)
{
    return !TAILQ_EMPTY(&flow->running);
}

bool flow_code_running(const struct flow *flow)
{
    return (flow->executing > 0 || order_pending(flow) || fetch_pending(flow)) && !flow_over(flow);
}

bool flow_overdue(const struct flow *flow)
{
    return flow->overdue;
}

enum instance_status flow_status(const struct flow *flow)
{
    if (flow->status != INSTANCE_EXECUTING)
        return flow_step_running(flow) ? INSTANCE_EXECUTING : flow->status;
    bool waits = flow->busy == 0 && flow->busy_until == NEVER && flow->order.count == 0 &&
                 !fetch_pending(flow);
    return waits ? INSTANCE_IDLE : INSTANCE_EXECUTING;
}

bool flow_over(const struct flow *flow)
{
    return flow->starts_over || (flow->status != INSTANCE_EXECUTING && !flow_step_running(flow));
}

static void stand(const struct flow *flow, size_t most_names, struct standing *standing)
{
    *standing = (struct standing){.status = flow_status(flow), .next_timer = NEVER};
    if (flow->starts_over) {
        standing->starts_over = true;
        standing->input = blob_ref(flow->result);
    } else if (!flow_over(flow)) {
        standing->next_timer = MIN(timers_next(&flow->timers), flow->deadline);
        receive_awaited(&flow->inbox, most_names, standing);
        standing->filters = receive_filters(&flow->inbox);
        if (standing->status == INSTANCE_IDLE)
            standing->reason = step_explain_wait(flow) ?: key_lock_explain_wait(flow);
    } else {
        standing->suspension = flow->suspension;
        standing->needs_force = flow->needs_force && flow->suspension == SUSPENSION_CHANGED_CODE;
        standing->undone = standing->status == INSTANCE_FAILED && undo_followed_failure(flow);
        standing->reason = memory_string(flow->reason);
        if (standing->status != INSTANCE_SUSPENDED)
            standing->result = blob_ref(flow->result);
    }
}

void flow_standing(const struct flow *flow, struct standing *standing)
{
    stand(flow, SIZE_MAX, standing);
}

void flow_standing_briefly(const struct flow *flow, struct standing *standing)
{
    stand(flow, BRIEF_NAMES, standing);
}

json_t *flow_export(const struct record *record, bool *secret)
{
    return entry_export(record, secret);
}
