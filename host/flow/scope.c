#include "host/flow/scope.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/fetch.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/locks.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"
#include "host/flow/undo.h"

#include "common/text.h"
#include <stdlib.h>
#include <string.h>

bool scope_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    parse_undo(parsed);
    parsed->sync = parse_optional(parsed, "sync");
    if (parsed->sync && !json_is_array(parsed->sync))
        return error_set(error, ERROR_INVALID, "`sync` must be an array of variable names");
    for (size_t i = 0; i < json_array_size(parsed->sync); i++) {
        const char *name = json_string_value(json_array_get(parsed->sync, i));
        if (!name)
            return error_set(error, ERROR_INVALID, "`sync` must be an array of variable names");
        if (!text_check_name("a variable's name", name, error))
            return false;
    }
    return key_lock_parse(parsed, error) && parse_timeout(parsed, now, error) &&
           parse_flag(parsed, "atomic", ENTRY_ATOMIC, error);
}

/* Returns the interruption that the scope's body gets. A timeout is recorded only if the scope had
 * not been interrupted from outside, so a recorded timeout came first. */
static enum interruption interruption_of(const struct node *node)
{
    if (node->entry.code == ERROR_TIMEOUT)
        return INTERRUPTION_TIMEOUT;
    return node->withdrawn ? INTERRUPTION_WITHDRAWN : node->parent->body->interruption;
}

static void run_body(struct flow *flow, struct node *node)
{
    struct body *body = body_begin(flow, node, node->caller, json_pack("{ss}", "do", "body"), NULL);
    body_interrupt(flow, body, interruption_of(node));
}

/* Goes on with a body that was replayed while the scope waited for its variables. */
static void end_wait(struct flow *flow, struct node *node, enum interruption interruption)
{
    if (node->body->ended) {
        scope_body_ended(flow, node);
        return;
    }
    body_interrupt(flow, node->body, interruption);
    const struct group *group = node->group;
    for (size_t i = 0; group && i < group->put_off_count; i++)
        if (group->put_off[i]->put_off)
            fetch_take_up(flow, group->put_off[i]);
}

/* Begins the scope's body. The scope already holds the locks of the variables that it names. */
static void enter(struct flow *flow, struct node *node)
{
    node->advanced = true;
    journal_set_state(flow, node, STATE_RUNNING);
    node->entry.flags |= ENTRY_BEGUN;
    journal_save(flow, node);
    if (node->body)
        end_wait(flow, node, INTERRUPTION_NONE);
    else
        run_body(flow, node);
}

static void proceed(struct flow *flow, struct node *node);

static void report(struct flow *flow, struct node *node)
{
    if (node->group)
        model_discard_deferred(node->group);
    if (node->entry.state == STATE_INTERRUPTED && !TAILQ_EMPTY(&node->undos) &&
        node->entry.interruption != INTERRUPTION_ABANDONED)
        key_lock_keep(flow, node, proceed);
    if (node->entry.state == STATE_COMPLETED && node->undo)
        TAILQ_INIT(&node->undos);
    else if (node->entry.code == ERROR_NONE)
        undo_hand_over(node, node->parent);
    undo_run(flow, node);
}

static void conclude(struct flow *flow, struct node *node, enum state state)
{
    timers_remove(&flow->timers, node);
    journal_conclude(flow, node, state);
    locks_release(flow, node, enter);
}

static void conclude_cut_short(struct flow *flow, struct node *node, enum interruption interruption)
{
    bool timed_out = node->entry.code == ERROR_TIMEOUT;
    node->entry.interruption = timed_out ? INTERRUPTION_NONE : interruption;
    conclude(flow, node, timed_out ? STATE_TIMED_OUT : STATE_INTERRUPTED);
}

void scope_interrupt(struct flow *flow, struct node *node)
{
    if (!node->body && key_lock_missing(node) && entry_has(&node->entry, ENTRY_BEGUN)) {
        /* It was retried, and what it had done can be undone only under its lock. */
        timers_remove(&flow->timers, node);
    } else if (node->body && node->queue) {
        locks_stop_waiting(node);
        timers_remove(&flow->timers, node);
        end_wait(flow, node, interruption_of(node));
    } else if (node->body && !node->body->ended) {
        timers_remove(&flow->timers, node);
        body_interrupt(flow, node->body, interruption_of(node));
    } else if (!node->body) {
        locks_stop_waiting(node);
        timers_remove(&flow->timers, node);
        /* A scope that had begun is replayed all the same, so that its undos become known. */
        if (entry_has(&node->entry, ENTRY_BEGUN)) {
            run_body(flow, node);
            return;
        }
        conclude_cut_short(flow, node, interruption_of(node));
        report(flow, node);
    }
}

void scope_expire(struct flow *flow, struct node *node)
{
    entry_set_error(&node->entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    journal_save(flow, node);
    scope_interrupt(flow, node);
}

static void release_variables(struct flow *flow, struct node *node)
{
    if (!node->locked)
        return;
    journal_set_state(flow, node, STATE_WAITING);
    journal_save(flow, node);
    locks_release(flow, node, enter);
}

/* With a `key`, scopes give up their locks on that, and otherwise their variables. */
static void release_all_within(struct flow *flow, struct node *node, const char *key)
{
    if (!key)
        release_variables(flow, node);
    else if (node->entry.lock && strcmp(node->entry.lock, key) == 0)
        key_lock_give_up(flow, node);
    for (size_t i = 0; i < node->child_count; i++)
        release_all_within(flow, node->children[i], key);
}

/* Whether replay may have to get past the node before it comes to more of its parent's records. */
static bool may_hold_up_replay(const struct node *node)
{
    return entry_ended(&node->entry) || (kind_is_operation(node->entry.kind) && !node->concurrent &&
                                         node->parent->unvisited > 0);
}

/* Changed code may open a scope inside something that has ended, and a retry may then reopen that.
 * Replay cannot come to what was recorded after it, or to a branch that is queued behind it, until
 * this scope is over. So those records must give up their locks. */
static void make_way(struct flow *flow, const struct node *scope, const char *key)
{
    for (; scope->parent && scope->entry.kind != KIND_UNDO; scope = scope->parent) {
        for (size_t i = 0; may_hold_up_replay(scope) && i < scope->parent->child_count; i++) {
            struct node *other = scope->parent->children[i];
            if (!other->visited && !other->body)
                release_all_within(flow, other, key);
        }
    }
}

/* Whether the branch gets its place only when one that has not ended does. */
static bool is_queued(const struct node *branch)
{
    const struct node *parallel = branch->parent;
    int64_t unended = 0;
    for (size_t i = 0; parallel->children[i] != branch; i++)
        unended += !entry_ended(&parallel->children[i]->entry);
    return parallel->entry.limit && unended >= parallel->entry.limit;
}

/* Whether replay may come to `holder` only after `scope`: it queues for a place in a parallel that
 * is around `scope`, or for a key that is held there. */
static bool queues_behind(const struct node *holder, const struct node *scope)
{
    for (; holder->parent && !holder->body; holder = holder->parent) {
        bool wants_place = holder->entry.kind == KIND_BRANCH && is_queued(holder);
        const char *key = key_lock_missing(holder) ? holder->entry.lock : NULL;
        for (const struct node *above = scope; above; above = above->parent)
            if ((wants_place && above == holder->parent) ||
                (key && above->entry.lock_stage == LOCK_HELD &&
                 strcmp(above->entry.lock, key) == 0))
                return true;
    }
    return false;
}

static bool take_locks(struct flow *flow, struct node *scope)
{
    make_way(flow, scope, NULL);
    /* A rerun's scopes keep their variables, but must queue again for all else. */
    for (size_t i = 0; i < flow->locks.restored_count; i++)
        if (flow->locks.restored[i]->locked && queues_behind(flow->locks.restored[i], scope))
            release_variables(flow, flow->locks.restored[i]);
    return locks_take(&flow->locks, scope);
}

/* The scope has given up its variables, and another has them. What it has recorded is replayed now,
 * so that its answers keep their turns. */
static void replay_while_waiting(struct flow *flow, struct node *node)
{
    node->advanced = true; /* no lost run can have begun its next step */
    run_body(flow, node);
}

/* Goes on with a scope that has no lock on a key to wait for. */
static void proceed(struct flow *flow, struct node *node)
{
    if (node->entry.state == STATE_RUNNING || entry_ended(&node->entry))
        run_body(flow, node);
    else if (interruption_of(node))
        scope_interrupt(flow, node);
    else if (!entry_synchronized(&node->entry) || take_locks(flow, node))
        enter(flow, node);
    else if (entry_has(&node->entry, ENTRY_BEGUN))
        replay_while_waiting(flow, node);
}

/* A scope that had begun cannot simply fail, because its undos would need the lock too. */
static void refuse_lock(struct flow *flow, struct node *node, enum error_code code,
                        const char *message)
{
    if (entry_has(&node->entry, ENTRY_BEGUN)) {
        decide_suspend(flow, SUSPENSION_ERROR, memory_string(message));
        return;
    }
    entry_set_error(&node->entry, code, error_exit_status(code), message);
    conclude(flow, node, STATE_FAILED);
    if (node->open)
        report(flow, node);
}

void scope_hear_of_lock(struct flow *flow, const struct mail *item)
{
    struct node *node = key_lock_hear(flow, item);
    if (node && item->code != ERROR_NONE) {
        char *message = text_from_bytes(blob_data(item->data), blob_size(item->data));
        refuse_lock(flow, node, item->code, message);
        free(message);
    } else if (node && node->open) {
        proceed(flow, node);
    }
}

static void await_lock(struct flow *flow, struct node *node)
{
    if (interruption_of(node) && !entry_has(&node->entry, ENTRY_BEGUN)) {
        scope_interrupt(flow, node);
        return;
    }
    make_way(flow, node, node->entry.lock);
    struct error error;
    if (!key_lock_await(flow, node, &error))
        refuse_lock(flow, node, error.code, error.message);
    else if (!key_lock_missing(node))
        proceed(flow, node);
}

void scope_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (entry_ended(entry)) {
        if (!entry_has(entry, ENTRY_BEGUN))
            operation_answer(flow, node);
        else if (key_lock_missing(node))
            await_lock(flow, node);
        else
            run_body(flow, node);
        return;
    }
    if (entry->state == STATE_NEW) {
        journal_set_state(flow, node, STATE_WAITING);
        entry->sync = json_deep_copy(parsed->sync);
        entry->lock = memory_string(parsed->lock);
        entry->slots = parsed->slots;
        journal_save(flow, node);
    }
    if (entry->until == NEVER && parsed->until != NEVER) {
        entry->until = parsed->until;
        journal_save(flow, node);
    }

    if (key_lock_missing(node))
        await_lock(flow, node);
    else
        proceed(flow, node);
    if (node->open && !interruption_of(node) && !entry_has(entry, ENTRY_COMMITTING))
        timers_set(&flow->timers, node);
}

static void decide_outcome(struct flow *flow, struct node *node)
{
    const struct body *body = node->body;
    enum interruption interruption =
        interruption_of(node) ? interruption_of(node) : body->returned_interruption;
    timers_remove(&flow->timers, node);
    if (interruption) {
        body_keep_failure(body);
        conclude_cut_short(flow, node, interruption);
    } else if (body->status != 0) {
        char *failure = explain_body_failure(body);
        entry_set_error(&node->entry, ERROR_FAILED, body->status, failure);
        free(failure);
        conclude(flow, node, STATE_FAILED);
    } else if (!entry_has(&node->entry, ENTRY_ATOMIC) || actions_commit(flow, node)) {
        conclude(flow, node, STATE_COMPLETED);
    }
}

void scope_body_ended(struct flow *flow, struct node *node)
{
    if (node->queue)
        return;
    if (!entry_ended(&node->entry) && !entry_has(&node->entry, ENTRY_COMMITTING))
        decide_outcome(flow, node);
    if (entry_ended(&node->entry))
        report(flow, node);
    else
        decide_busy(flow, &node->busy, true);
}

void scope_committed(struct flow *flow, struct node *node)
{
    node->entry.flags &= ~ENTRY_COMMITTING;
    decide_busy(flow, &node->busy, false);
    conclude(flow, node, node->entry.code == ERROR_NONE ? STATE_COMPLETED : STATE_FAILED);
    if (node->body && node->body->ended)
        report(flow, node);
}

void scope_restore_locks(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        if (node->entry.state != STATE_RUNNING || !entry_synchronized(&node->entry))
            continue;
        if (locks_take(&flow->locks, node)) {
            *APPEND(flow->locks.restored, flow->locks.restored_count) = node;
        } else {
            locks_stop_waiting(node);
            journal_set_state(flow, node, STATE_WAITING);
        }
    }
}

void scope_skipped(struct flow *flow, struct node *node)
{
    key_lock_give_up(flow, node);
    release_variables(flow, node);
}
