#include "host/flow/operate.h"

#include "common/memory.h"
#include "common/text.h"
#include "host/flow/ask.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/finish.h"
#include "host/flow/fit.h"
#include "host/flow/journal.h"
#include "host/flow/parallel.h"
#include "host/flow/receive.h"
#include "host/flow/scope.h"
#include "host/flow/sleep.h"
#include "host/flow/step.h"
#include "host/flow/timers.h"
#include "host/flow/transfer.h"
#include "host/flow/undo.h"
#include "host/flow/values.h"
#include "host/flow/wording.h"

#include <stdlib.h>

#define CALLS_BEFORE_STOP 100

static const struct rules {
    /* Called for a new node and for a recorded one, in any state. */
    void (*open)(struct flow *flow, struct node *node, const struct ask *ask);
    void (*interrupt)(struct flow *flow, struct node *node);
    void (*expire)(struct flow *flow, struct node *node);
    void (*body_ended)(struct flow *flow, struct node *node);
} rules[] = {
    [KIND_STEP] = {step_open, step_interrupt, step_expire},
    [KIND_SLEEP] = {sleep_open, operate_land, sleep_expire},
    [KIND_RECEIVE] = {receive_open, receive_interrupt, receive_expire},
    [KIND_GET] = {values_open},
    [KIND_SET] = {values_open},
    [KIND_LABEL] = {transfer_open},
    [KIND_BIND] = {transfer_open},
    [KIND_START] = {transfer_open},
    [KIND_SEND] = {transfer_open},
    [KIND_CALL] = {transfer_open, transfer_interrupt_call},
    [KIND_SCOPE] = {scope_open, scope_interrupt, scope_expire, scope_body_ended},
    [KIND_PARALLEL] = {parallel_open, parallel_interrupt},
    [KIND_BRANCH] = {.body_ended = parallel_branch_ended},
    [KIND_UNDO] = {.body_ended = undo_body_ended},
    [KIND_WORKFLOW] = {.body_ended = finish_workflow_ended},
};

void operate_interrupt(struct flow *flow, struct node *node)
{
    if (rules[node->entry.kind].interrupt && !entry_ended(&node->entry))
        rules[node->entry.kind].interrupt(flow, node);
}

void operate_expire(struct flow *flow, struct node *node)
{
    rules[node->entry.kind].expire(flow, node);
}

void operate_body_ended(struct flow *flow, struct node *node)
{
    rules[node->entry.kind].body_ended(flow, node);
}

void operate_refuse(struct flow *flow, struct body *body, uint64_t caller, const char *op,
                    const char *name, const struct error *error)
{
    char *operation = wording_operation(body->node, op, name);
    char *message = memory_format("%s: %s", operation, error->message);
    decide_reply(flow, caller, decide_error(error->code, message), NULL);
    body_note(body, error->code, error_exit_status(error->code), message);
    free(message);
    free(operation);
}

static enum interruption interruption_in(const struct body *body)
{
    return body->landed ? body->landed : body->interruption;
}

static json_t *interrupted(struct body *body, const char *op, const char *name,
                           enum interruption interruption)
{
    char *operation = wording_operation(body->node, op, name);
    char *message = wording_interruption(operation, interruption);
    json_t *header = decide_error(ERROR_INTERRUPTED, message);
    free(message);
    free(operation);
    if (!body->landed)
        body->landed = interruption;
    if (body->calls_since_landing < CALLS_BEFORE_STOP)
        body->calls_since_landing++;
    else
        json_object_set_new(header, "stop", json_true());
    return header;
}

void operate_answer_interrupted(struct flow *flow, struct body *body, uint64_t caller,
                                const char *op, const char *name)
{
    decide_reply(flow, caller, interrupted(body, op, name, interruption_in(body)), NULL);
}

static json_t *outcome(struct body *body, const struct node *node)
{
    const struct entry *entry = &node->entry;
    char *failure = entry->code ? wording_failure(node) : NULL;
    json_t *header = failure ? decide_error(entry->code, failure) : json_object();
    if (entry->code == ERROR_FAILED)
        json_object_set_new(header, "status", json_integer(entry->status));
    if (entry->peer)
        json_object_set_new(header, entry->kind == KIND_RECEIVE ? "sender" : "instance",
                            text_json(entry->peer));
    if (entry->kind == KIND_PARALLEL && entry_has(entry, ENTRY_BEGUN))
        json_object_set_new(header, "count", json_integer(entry->count));
    if (entry->winner)
        json_object_set_new(header, "winner", json_integer(entry->winner - 1));
    body_note(body, entry->code,
              entry->code == ERROR_FAILED ? entry->status : error_exit_status(entry->code),
              failure);
    free(failure);
    return header;
}

static bool answers_with_data(enum kind kind)
{
    return kind == KIND_STEP || kind == KIND_RECEIVE || kind == KIND_GET || kind == KIND_CALL;
}

void operate_answer(struct flow *flow, struct node *node)
{
    const struct entry *entry = &node->entry;
    struct body *body = node->parent->body;
    json_t *header = entry->interruption
                         ? interrupted(body, entry_kind_name(entry->kind), entry->name,
                                       (enum interruption)entry->interruption)
                         : outcome(body, node);
    fit_mark_replaying(flow, node->parent, header);
    decide_reply(flow, node->caller, header,
                 !entry->interruption && answers_with_data(entry->kind) ? node->data : NULL);

    if (entry->state == STATE_COMPLETED && node->undo)
        undo_register(node);

    /* No lost run began a step past an answer that was decided only now, or past an interruption.
     */
    if ((node->live || entry->interruption) && !node->concurrent)
        body->unsure = false;

    node->open = false;
    timers_remove(&flow->timers, node);
    decide_busy(flow, &node->busy, false);
    TAILQ_REMOVE(&body->open, node, open_link);
    body_touch(flow, body, node->concurrent);
}

void operate_conclude(struct flow *flow, struct node *node, enum state state)
{
    journal_conclude(flow, node, state);
    operate_answer(flow, node);
}

void operate_land(struct flow *flow, struct node *node)
{
    node->entry.interruption = interruption_in(node->parent->body);
    operate_conclude(flow, node, STATE_INTERRUPTED);
}

static bool check_turn(const struct body *body, const struct ask *ask, struct error *error)
{
    const struct node *other = TAILQ_FIRST(&body->open);
    if (!other || (other->concurrent && ask->concurrent))
        return true;
    char *operation = wording_node(other);
    error_set(error, ERROR_INVALID,
              "%s is still open, and a scope does one thing at a time; use `parallel`", operation);
    free(operation);
    return false;
}

static int64_t next_occurrence(struct body *body, const char *name)
{
    int64_t *count = map_get(&body->occurrences, name ? name : "");
    if (!count) {
        count = memory_zeroed(sizeof(*count));
        map_put(&body->occurrences, name ? name : "", count);
    }
    return (*count)++;
}

static void attach(struct flow *flow, struct node *node, uint64_t caller, const struct ask *ask)
{
    struct body *body = node->parent->body;
    journal_visit(node);
    node->open = true;
    node->caller = caller;
    node->concurrent = ask->concurrent;
    node->undo = json_deep_copy(ask->undo);
    TAILQ_INSERT_TAIL(&body->open, node, open_link);
    body_touch(flow, body, ask->concurrent);
}

/* Such a step is run again before an interruption lands, so that its undo is known. A once step
 * that had begun would have a record. */
static bool may_have_begun(const struct body *body, const struct ask *ask)
{
    return ask->kind == KIND_STEP && !(ask->flags & ENTRY_ONCE) && body->unsure;
}

/* `node` is NULL, or one that was set back. */
static void open_new(struct flow *flow, struct body *body, uint64_t caller, const struct ask *ask,
                     struct node *node, int64_t occurrence)
{
    const char *op = entry_kind_name(ask->kind);
    bool repeats = may_have_begun(body, ask) && !(node && node->live);
    struct error error;
    /* Calls after the first to be interrupted need no record, except a concurrent step, which
     * replay could not tell from one that was lost. */
    if (body->landed && !(ask->kind == KIND_STEP && ask->concurrent)) {
        operate_answer_interrupted(flow, body, caller, op, ask->name);
        return;
    }
    if (!node && !journal_has_room(flow, body->node, 1 + ask->count, &error)) {
        operate_refuse(flow, body, caller, op, ask->name, &error);
        return;
    }
    if (!node && !fit_new(flow, body, ask))
        return;

    if (!node)
        node = journal_add(flow, body->node, ask->kind, ask->name, occurrence);
    node->live = true;
    node->entry.began = flow->now;
    node->entry.flags = ask->flags;
    node->entry.arguments = memory_string(ask->arguments);
    attach(flow, node, caller, ask);
    if (interruption_in(body) && !repeats) {
        operate_land(flow, node);
    } else if (ask->problem.code != ERROR_NONE) {
        entry_set_error(&node->entry, ask->problem.code, error_exit_status(ask->problem.code),
                        ask->problem.message);
        operate_conclude(flow, node, STATE_FAILED);
    } else {
        rules[ask->kind].open(flow, node, ask);
    }
}

void operate_open(struct flow *flow, struct body *body, uint64_t caller, enum kind kind,
                  const struct frame *request)
{
    struct ask ask;
    struct error error;
    if (!ask_read(&ask, kind, request, body, flow->now, &error) ||
        !check_turn(body, &ask, &error)) {
        operate_refuse(flow, body, caller, entry_kind_name(kind), ask.name, &error);
        return;
    }

    int64_t occurrence = next_occurrence(body, ask.name);
    struct node *node = journal_find(flow, body->node, kind, ask.name, occurrence);
    if (node && !fit_recorded(flow, &node, &ask))
        return;
    if (!node || node->entry.state == STATE_NEW) {
        open_new(flow, body, caller, &ask, node, occurrence);
        return;
    }
    attach(flow, node, caller, &ask);
    rules[kind].open(flow, node, &ask);
}
