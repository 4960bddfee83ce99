#include "host/flow/order.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/offer.h"
#include "host/flow/turn.h"

#include <stdlib.h>
#include <sys/param.h>

/* Woken code has this long to come to rest before the next answer goes all the same. */
#define PATIENCE_MS 500

/* Waits longer than the first of these add up. Once they come to the second, the code is simply
 * slow, and it gets only the first: a fan-out of such code must not run one branch at a time. */
#define SHORT_PATIENCE_MS 50
#define SLOW_CODE_ALLOWANCE_MS 2000

/* Replay waits this long for a recorded turn while code runs that may yet ask for it. */
#define RUNNING_CODE_MS 10000

/* And this long after a concurrent call, since the host cannot see whether another follows. */
#define NEXT_CALL_MS 1000

/* A reply or directive that waits for its turn. */
struct wake {
    int64_t turn;
    int64_t behind; /* if it has no turn of its own, its place after the answer that has this */
    uint64_t decided_in; /* the number of that set of decisions */
    struct body *body;
    bool concurrent;
    struct flow_answer answer;
};

static bool goes_before(const struct wake *a, const struct wake *b)
{
    return a->turn != b->turn ? a->turn < b->turn : a->behind < b->behind;
}

static void push(struct order *order, struct wake wake)
{
    if (order->count == order->capacity) {
        order->capacity = order->capacity ? 2 * order->capacity : 4;
        order->heap = memory_resize(order->heap, order->capacity * sizeof(*order->heap));
    }
    size_t slot = order->count++;
    for (; slot > 0 && goes_before(&wake, &order->heap[(slot - 1) / 2]); slot = (slot - 1) / 2)
        order->heap[slot] = order->heap[(slot - 1) / 2];
    order->heap[slot] = wake;
    order->bytes += blob_size(wake.answer.frame.payload);
    wake.body->waiting_wakes++;
}

static struct wake pop(struct order *order)
{
    struct wake first = order->heap[0];
    struct wake moved = order->heap[--order->count];
    size_t slot = 0;
    for (size_t child; (child = 2 * slot + 1) < order->count; slot = child) {
        child +=
            child + 1 < order->count && goes_before(&order->heap[child + 1], &order->heap[child]);
        if (!goes_before(&order->heap[child], &moved))
            break;
        order->heap[slot] = order->heap[child];
    }
    order->heap[slot] = moved;
    order->bytes -= blob_size(first.answer.frame.payload);
    first.body->waiting_wakes--;
    return first;
}

static int by_value(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

void order_load(struct flow *flow)
{
    struct order *order = &flow->order;
    order->due_count = 0;
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        struct entry *entry = &node->entry;
        /* Its answer has not been heard, and later turns may have been, so it takes a new one. */
        if (entry_has(entry, ENTRY_UNCLEAN))
            entry->turn = 0;
        if ((!entry->turn && !entry->begin_turn) || !journal_is_entered(node))
            continue;
        if (entry->begin_turn)
            *APPEND(order->due, order->due_count) = entry->begin_turn;
        if (entry->turn && entry_ended(entry))
            *APPEND(order->due, order->due_count) = entry->turn;
    }
    if (order->due_count > 0)
        qsort(order->due, order->due_count, sizeof(*order->due), by_value);
}

void order_clear(struct order *order)
{
    for (size_t i = 0; i < order->count; i++)
        frame_clear(&order->heap[i].answer.frame);
    free(order->heap);
    free(order->due);
}

void order_opened(struct flow *flow, struct node *node)
{
    struct order *order = &flow->order;
    if (!node->concurrent)
        return;
    /* If more are open, those in between have been marked already. */
    struct node *first = TAILQ_FIRST(&node->parent->body->open);
    first->together |= first != node;
    node->together = first != node || order->count > 0 || order->next_due < order->due_count;
    order->called_at = model_real_now(flow);
}

/* A concurrent operation has no turn if it was opened once all before it had been answered. Replay
 * may ask for it sooner, and its answer then goes behind the last of those that still wait. */
static void follow_earlier(const struct flow *flow, struct wake *wake)
{
    if (!flow->journal.ordered || !wake->concurrent || !wake->body->waiting_wakes)
        return;
    for (size_t i = 0; i < flow->order.count; i++) {
        const struct wake *earlier = &flow->order.heap[i];
        if (earlier->body == wake->body && !goes_before(earlier, wake)) {
            wake->turn = earlier->turn;
            wake->behind = earlier->behind + 1;
        }
    }
}

/* `turn` is the field of the node's entry for this answer. */
static void send_in_turn(struct flow *flow, struct node *node, int64_t *turn, struct body *body,
                         struct flow_answer answer)
{
    /* An answer that had to wait for an undo, a cleanup or a lock takes a new turn. One that is
     * only replayed keeps what it has, which from release 1.0 is none. */
    bool is_new = node->advanced || node->dirty || !node->loaded;
    if (is_new && *turn <= flow->order.passed && (*turn || turn_needed(flow, node))) {
        *turn = ++flow->journal.last_turn;
        journal_save(flow, node);
    }
    blob_ref(answer.frame.payload);
    struct wake wake = {*turn, 0, flow->taken + 1, body, answer.last && node->concurrent, answer};
    if (!wake.turn && !is_new)
        follow_earlier(flow, &wake);
    if (!wake.turn || !flow->options.ordered) {
        if (answer.caller) {
            offer_add(flow, body, answer.last ? node : NULL, &answer.frame);
            flow->last_wake = (struct last_wake){answer.caller, body->handle};
        }
        (answer.last ? decide_reply : decide_directive)(flow, answer.caller, answer.frame.header,
                                                        answer.frame.payload);
        blob_unref(answer.frame.payload);
        return;
    }
    push(&flow->order, wake);
}

void order_reply(struct flow *flow, struct node *node, json_t *header, struct blob *payload)
{
    send_in_turn(flow, node, &node->entry.turn, node->parent->body,
                 (struct flow_answer){node->caller, {header, payload}, .last = true});
}

void order_begin(struct flow *flow, struct node *node, uint64_t caller, json_t *header,
                 struct blob *payload)
{
    /* A scope is answered after its undos, so replay must not wait for the turn that it ended in.
     */
    if (node->entry.kind == KIND_UNDO && !node->loaded && node->parent->entry.turn) {
        node->parent->entry.turn = 0;
        journal_save(flow, node->parent);
    }
    if (node->entry.kind == KIND_STEP)
        decide_directive(flow, caller, header, payload);
    else
        send_in_turn(flow, node, &node->entry.begin_turn, node->body,
                     (struct flow_answer){caller, {header, payload}, .last = false});
}

void order_rested(struct flow *flow, struct body *body)
{
    flow->order.awake -= body->awake;
    body->awake = false;
}

void order_settled(struct flow *flow, uint64_t caller, const json_t *header)
{
    struct order *order = &flow->order;
    struct error error;
    int64_t count = order->sent;
    if (!field_integer(header, "count", 0, INT64_MAX, &count, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    order->settles = true;
    order->settled = MIN(count, order->sent);
    decide_reply(flow, caller, json_object(), NULL);
}

static int64_t halved(int64_t ms, int64_t times)
{
    return ms >> MIN(times, 32);
}

/* Until when to wait for the code that was woken last, or 0. The time is halved for each piece of
 * code that has outrun it and still runs, so that all of them together cost at most twice as much.
 */
static int64_t wait_for_rest(const struct order *order)
{
    int64_t patience = order->slow_ms < SLOW_CODE_ALLOWANCE_MS ? PATIENCE_MS : SHORT_PATIENCE_MS;
    int64_t restless = 0;
    if (order->settles)
        restless = order->sent - order->settled;
    else if (order->woken && order->woken->awake)
        restless = order->awake;
    else if (order->concurrent_sent == 1 && !order->woken)
        restless = 1; /* this is the library's chance to show that it sends `settled` */
    return restless ? order->woken_at + halved(patience, restless - 1) : 0;
}

static bool earlier_turn_due(const struct order *order)
{
    return order->next_due < order->due_count && order->due[order->next_due] < order->heap[0].turn;
}

/* Until when to wait for code to ask for an earlier turn, or 0. Code that has left out one record
 * has changed and may leave out many, so each time halves the wait. */
static int64_t wait_for_turn(const struct flow *flow)
{
    const struct order *order = &flow->order;
    if (!earlier_turn_due(order))
        return 0;
    if (flow->executing > 0)
        return order->waiting_since + halved(RUNNING_CODE_MS, order->skips);
    return order->called_at
               ? MAX(order->called_at, order->woken_at) + halved(NEXT_CALL_MS, order->skips)
               : 0;
}

/* In a run that is ending, only the workflow's own code is worth waking, since it may finish. A
 * missing turn may then be that of a call which was left for the next run, so none is passed over.
 */
bool order_pending(const struct flow *flow)
{
    const struct order *order = &flow->order;
    return order->count > 0 && (!decide_paused(flow) || (order->heap[0].body->node == flow->root &&
                                                         !earlier_turn_due(order)));
}

static void note_woken(struct flow *flow, const struct wake *wake)
{
    struct order *order = &flow->order;
    order->sent++;
    order->concurrent_sent += wake->concurrent;
    order->woken_at = model_real_now(flow);
    order->woken = wake->concurrent ? NULL : wake->body;
    if (wake->concurrent || wake->body->awake || wake->body->ending)
        return;
    wake->body->awake = true;
    order->awake++;
}

struct body *order_release(struct flow *flow, uint64_t saved, struct flow_decisions *released)
{
    struct order *order = &flow->order;
    order->review_at = NEVER;
    if (!order_pending(flow) || order->heap[0].decided_in > saved)
        return NULL;
    if (!order->waiting_since)
        order->waiting_since = model_real_now(flow);
    int64_t rest = wait_for_rest(order), turn = wait_for_turn(flow);
    if (MAX(rest, turn) > model_real_now(flow)) {
        order->review_at = MAX(rest, turn);
        return NULL;
    }
    order->slow_ms +=
        MAX(0, MIN(model_real_now(flow) - order->waiting_since, PATIENCE_MS) - SHORT_PATIENCE_MS);
    order->waiting_since = 0;
    order->skips += earlier_turn_due(order);

    struct wake wake = pop(order);
    order->passed = MAX(order->passed, wake.turn);
    while (order->next_due < order->due_count && order->due[order->next_due] <= order->passed)
        order->next_due++;
    if (wake.answer.caller) {
        json_object_set_new(wake.answer.frame.header, "ordered", json_true());
        *APPEND(released->answers, released->answer_count) = wake.answer;
        note_woken(flow, &wake);
    } else {
        frame_clear(&wake.answer.frame);
    }
    return wake.body;
}

void order_flush(struct flow *flow)
{
    while (flow->order.count > 0) {
        struct flow_answer answer = pop(&flow->order).answer;
        if (answer.last)
            decide_reply(flow, answer.caller, json_incref(answer.frame.header),
                         answer.frame.payload);
        frame_clear(&answer.frame);
    }
}
