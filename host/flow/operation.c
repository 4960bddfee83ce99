#include "host/flow/operation.h"

#include "common/memory.h"
#include "host/flow/arguments.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/grant.h"
#include "host/flow/journal.h"
#include "host/flow/loss.h"
#include "host/flow/occurrence.h"
#include "host/flow/offer.h"
#include "host/flow/order.h"
#include "host/flow/outcome.h"
#include "host/flow/parse.h"
#include "host/flow/replay_check.h"
#include "host/flow/timers.h"
#include "host/flow/tracing.h"
#include "host/flow/unawaited.h"

#include <stdlib.h>

/* Code that ignores an interruption is told to stop after this many calls have returned it. */
#define CALLS_BEFORE_STOP 100

void operation_refuse(struct flow *flow, struct body *body, uint64_t caller, const char *op,
                      const char *name, const struct error *error)
{
    char *operation = explain_operation(body->node, op, name);
    char *message = memory_format("%s: %s", operation, error->message);
    decide_reply(flow, caller, decide_error(error->code, message), NULL);
    body_note_call(body, error->code, error_exit_status(error->code), message);
    body->refused = true;
    free(message);
    free(operation);
}

static enum interruption interruption_in(const struct body *body)
{
    return body->returned_interruption ? body->returned_interruption : body->interruption;
}

static json_t *interrupted(struct body *body, const char *op, const char *name,
                           enum interruption interruption)
{
    char *operation = explain_operation(body->node, op, name);
    char *message = explain_interruption(operation, interruption);
    json_t *header = decide_error(ERROR_INTERRUPTED, message);
    free(message);
    free(operation);
    if (interruption == INTERRUPTION_WITHDRAWN) {
        json_object_set_new(header, "withdrawn", json_true());
        return header;
    }
    if (!body->returned_interruption)
        body->returned_interruption = interruption;
    if (body->interrupted_calls < CALLS_BEFORE_STOP)
        body->interrupted_calls++;
    else
        json_object_set_new(header, "stop", json_true());
    return header;
}

void operation_answer_interrupted(struct flow *flow, struct body *body, uint64_t caller,
                                  const char *op, const char *name)
{
    decide_reply(flow, caller, interrupted(body, op, name, interruption_in(body)), NULL);
}

static json_t *outcome(struct body *body, const struct node *node)
{
    const struct entry *entry = &node->entry;
    char *failure = entry->code ? explain_failure(node) : NULL;
    json_t *header = outcome_header(node, failure);
    body_note_call(body, entry->code,
                   entry->code == ERROR_FAILED ? entry->status : error_exit_status(entry->code),
                   failure);
    free(failure);
    return header;
}

/* Whether the answer would take a check's code past all that it has run before. */
static bool ends_check(const struct flow *flow, const struct node *node)
{
    return flow->options.checking && node->advanced && node->parent->unvisited == 0 &&
           !kind_table[node->entry.kind].may_be_inserted;
}

void operation_answer(struct flow *flow, struct node *node)
{
    const struct entry *entry = &node->entry;
    struct body *body = node->parent->body;
    if (ends_check(flow, node)) {
        node->caller = 0;
        body_hold(flow, body);
    }
    if (entry->kind == KIND_RECEIVE)
        tracing_note_receive(flow, entry);
    json_t *header = entry->interruption
                         ? interrupted(body, kind_table[entry->kind].name, entry->name,
                                       (enum interruption)entry->interruption)
                         : outcome(body, node);
    if (node->caller)
        replay_check_mark_replaying(flow, node->parent, header);
    unawaited_answered(node);
    body->last_answered = node;
    bool with_data = !entry->interruption && kind_table[entry->kind].answers_with_data;
    if (with_data && node->output_kept)
        json_object_set_new(header, "kept", json_true());
    order_reply(flow, node, header, with_data && !node->output_kept ? node->data : NULL);
    node->output_kept = false;

    if (entry->state == STATE_COMPLETED && node->undo && !entry_has(entry, ENTRY_COPIED))
        TAILQ_INSERT_TAIL(&node->parent->undos, node, undo_link);
    else if (entry->state == STATE_COMPLETED && entry->kind == KIND_STEP &&
             entry_has(entry, ENTRY_NO_UNDO))
        node->spent = true;

    /* A crashed run cannot have got past this point if the answer was decided only in this run, or
     * is an interruption. So it cannot have begun the body's next step. */
    if ((node->advanced || entry->interruption) && !node->concurrent)
        body->step_may_have_begun = false;

    node->open = false;
    journal_leave_data(flow, node);
    timers_remove(&flow->timers, node);
    decide_busy(flow, &node->busy, false);
    TAILQ_REMOVE(&body->open, node, open_link);
    body_update(flow, body, node->concurrent);
}

void operation_conclude(struct flow *flow, struct node *node, enum state state)
{
    journal_conclude(flow, node, state);
    operation_answer(flow, node);
}

void operation_conclude_interrupted(struct flow *flow, struct node *node)
{
    node->entry.interruption =
        node->withdrawn ? INTERRUPTION_WITHDRAWN : interruption_in(node->parent->body);
    operation_conclude(flow, node, STATE_INTERRUPTED);
}

/* Returns the open operation that keeps this one from being opened, or NULL. */
static struct node *in_the_way(const struct body *body, const struct parsed_request *parsed)
{
    struct node *other = TAILQ_FIRST(&body->open);
    return other && !(other->concurrent && parsed->concurrent) ? other : NULL;
}

static void repeat_refusal(struct flow *flow, struct node *node, uint64_t caller)
{
    struct error error;
    error_set(&error, node->entry.code, "%s", node->entry.message ? node->entry.message : "");
    journal_visit(node);
    operation_refuse(flow, node->parent->body, caller, kind_table[node->entry.kind].name,
                     node->entry.name, &error);
}

/* The refusal is recorded, because on replay the other operation may be over by this time. `node`
 * is as for open_new(). */
static void refuse_second(struct flow *flow, struct body *body, uint64_t caller,
                          const struct parsed_request *parsed, struct node *node,
                          int64_t occurrence)
{
    struct error error;
    if (!node && !journal_has_room(flow, body->node, 2, &error)) {
        operation_refuse(flow, body, caller, kind_table[parsed->kind].name, parsed->name, &error);
        return;
    }
    /* A retry takes back a scope's last records, so the refusal must come after the other's. */
    struct node *other = in_the_way(body, parsed);
    if (!other->number)
        journal_save(flow, other);
    char *operation = explain_node(other);
    error_set(&error, ERROR_INVALID,
              "%s is still open, and a scope does one thing at a time; use `parallel`", operation);
    free(operation);

    if (!node)
        node = journal_add(flow, body->node, parsed->kind, parsed->name, occurrence);
    entry_begin(&node->entry, flow->now, ENTRY_REFUSED | (parsed->flags & ENTRY_SECRET),
                parsed->arguments, "");
    entry_set_error(&node->entry, error.code, error_exit_status(error.code), error.message);
    journal_conclude(flow, node, STATE_FAILED);
    repeat_refusal(flow, node, caller);
}

static void attach(struct flow *flow, struct node *node, uint64_t caller,
                   const struct parsed_request *parsed)
{
    struct body *body = node->parent->body;
    journal_visit(node);
    node->open = true;
    node->caller = caller;
    node->request = json_integer_value(json_object_get(parsed->request->header, "id"));
    body->refused = false;
    body->opened_after = flow->order.passed;
    node->concurrent = parsed->concurrent;
    node->undo = json_deep_copy(parsed->undo);
    TAILQ_INSERT_TAIL(&body->open, node, open_link);
    order_opened(flow, node);
    unawaited_opened(node);
    body_update(flow, body, parsed->concurrent);
}

static void attach_new(struct flow *flow, struct node *node, uint64_t caller,
                       const struct parsed_request *parsed)
{
    node->advanced = true;
    entry_begin(&node->entry, flow->now, parsed->flags, parsed->arguments, parsed->digest);
    if (node->parent->body->refused)
        node->entry.flags |= ENTRY_AFTER_REFUSAL;
    attach(flow, node, caller, parsed);
}

/* A step that a crashed run may have begun is run again before its call returns an interruption, so
 * that its undo is known. A once step is left out, because it is recorded before it begins. */
static bool may_have_begun(const struct body *body, const struct parsed_request *parsed)
{
    return parsed->kind == KIND_STEP && !(parsed->flags & ENTRY_ONCE) && body->step_may_have_begun;
}

/* Code that goes on to another step has usually meant it to tidy up, as in a `finally`. */
static void warn_not_run(struct flow *flow, struct body *body, const struct parsed_request *parsed)
{
    if (parsed->kind != KIND_STEP || body->warned_not_run)
        return;
    body->warned_not_run = true;
    char *operation = explain_operation(body->node, "step", parsed->name);
    char *message = memory_format("%s was not run, because %s. A step that tidies up belongs in an "
                                  "undo, which no interruption reaches",
                                  operation, explain_cause(body->returned_interruption));
    decide_warn(flow, "not_run", message);
    free(message);
    free(operation);
}

static void take_up(struct flow *flow, struct node *node);

/* A scope that has given up its variables is replayed without them, but does no new work. */
static bool put_off(struct node *node, const struct parsed_request *parsed)
{
    const struct entry *entry = &node->entry;
    const struct body *body = node->parent->body;
    bool works =
        entry->state == STATE_NEW ||
        (entry->kind == KIND_STEP && (!entry_ended(entry) || entry_has(entry, ENTRY_UNCLEAN)));
    if (!body->synchronized || !body->synchronized->queue || !works || interruption_in(body) ||
        node->withdrawn)
        return false;
    struct group *group = journal_group(body->synchronized);
    *APPEND(group->put_off, group->put_off_count) = node;
    node->put_off = memory_zeroed(sizeof(*node->put_off));
    node->put_off->take_up = take_up;
    node->put_off->request =
        (struct frame){json_deep_copy(parsed->request->header), blob_ref(parsed->request->payload)};
    return true;
}

static void begin(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    if (put_off(node, parsed))
        return;
    bool is_new = node->entry.state == STATE_NEW;
    /* A step sees to its own interruption, because it may have to run or clean up first. */
    bool is_sound_step = parsed->kind == KIND_STEP && parsed->problem.code == ERROR_NONE;
    bool gives_way = interruption_in(node->parent->body) || node->withdrawn;
    if (is_new && gives_way && !node->may_have_begun && !is_sound_step) {
        operation_conclude_interrupted(flow, node);
    } else if (is_new && parsed->problem.code != ERROR_NONE) {
        entry_set_error(&node->entry, parsed->problem.code, error_exit_status(parsed->problem.code),
                        parsed->problem.message);
        operation_conclude(flow, node, STATE_FAILED);
    } else {
        kind_table[parsed->kind].open(flow, node, parsed);
    }
}

static void take_up(struct flow *flow, struct node *node)
{
    struct frame request = node->put_off->request;
    free(node->put_off);
    node->put_off = NULL;
    struct parsed_request parsed;
    struct error error;
    /* It was sound when it was made, but its timer may be out of range by now. */
    if (!parse_request(&parsed, node->entry.kind, &request, node->parent->body, flow->now, &error))
        parsed.problem = error;
    begin(flow, node, &parsed);
    frame_clear(&request);
}

/* `node` is NULL, or a recorded node that an operator has reset. */
static void open_new(struct flow *flow, struct body *body, uint64_t caller,
                     const struct parsed_request *parsed, struct node *node, int64_t occurrence)
{
    const char *op = kind_table[parsed->kind].name;
    bool repeats = may_have_begun(body, parsed) && !(node && node->advanced);
    struct error error;
    /* Once a call has returned an interruption, every later call in the body returns it too, and
     * needs no record. A concurrent step does need one: without it, replay would take the step for
     * one that a crashed run may have begun, and run it. */
    if (body->returned_interruption && !(parsed->kind == KIND_STEP && parsed->concurrent)) {
        warn_not_run(flow, body, parsed);
        operation_answer_interrupted(flow, body, caller, op, parsed->name);
        return;
    }
    if (!node && !journal_has_room(flow, body->node, 1 + parsed->count, &error)) {
        operation_refuse(flow, body, caller, op, parsed->name, &error);
        return;
    }
    if (!(node ? loss_check_new(flow, body, parsed, node) : replay_check_new(flow, body, parsed)))
        return;

    if (!node)
        node = journal_add(flow, body->node, parsed->kind, parsed->name, occurrence);
    node->may_have_begun = repeats;
    attach_new(flow, node, caller, parsed);
    begin(flow, node, parsed);
}

struct node *operation_adopt(struct flow *flow, struct body *body, uint64_t caller,
                             const struct parsed_request *parsed)
{
    struct node *node = journal_add(flow, body->node, parsed->kind, parsed->name,
                                    occurrence_use(body, parsed->name));
    attach_new(flow, node, caller, parsed);
    return node;
}

void operation_open(struct flow *flow, struct body *body, uint64_t caller, enum kind kind,
                    const struct frame *request)
{
    struct parsed_request parsed;
    struct error error;
    offer_close(body, 0);
    if (!parse_request(&parsed, kind, request, body, flow->now, &error) ||
        !arguments_parse(&parsed, &error)) {
        operation_refuse(flow, body, caller, kind_table[kind].name, parsed.name, &error);
        return;
    }

    grant_note_request(flow, body, &parsed);
    int64_t occurrence = occurrence_use(body, parsed.name);
    struct node *node = journal_find(flow, body->node, kind, parsed.name, occurrence);
    if (node && !replay_check_recorded(flow, &node, &parsed))
        return;
    if (node && !arguments_check(flow, node, &parsed))
        return;
    if (!node || node->entry.state == STATE_NEW) {
        (in_the_way(body, &parsed) ? refuse_second : open_new)(flow, body, caller, &parsed, node,
                                                               occurrence);
        return;
    }
    if (entry_has(&node->entry, ENTRY_REFUSED)) {
        repeat_refusal(flow, node, caller);
        return;
    }
    attach(flow, node, caller, &parsed);
    begin(flow, node, &parsed);
}

void operation_replay(struct flow *flow, struct node *node, json_t *undo)
{
    const struct entry *entry = &node->entry;
    struct parsed_request parsed = {
        .kind = entry->kind, .request = &(struct frame){0}, .name = entry->name, .undo = undo};
    occurrence_use(node->parent->body, entry->name);
    loss_reached(flow, node, &parsed);
    attach(flow, node, 0, &parsed);
    begin(flow, node, &parsed);
}
