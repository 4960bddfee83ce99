#include "host/flow/repair.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/flow/journal.h"
#include "host/flow/timers.h"
#include "host/flow/try_note.h"
#include "host/flow/undo.h"

void repair_wake(struct flow *flow, int64_t sent)
{
    int64_t due = sent < flow->now ? sent : flow->now;
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        struct entry *entry = &node->entry;
        int64_t set = entry->kind == KIND_STEP ? entry->last_try_ended : entry->began;
        if (entry_ended(entry) || entry->until == NEVER || entry->until <= due || set > sent ||
            (entry->kind == KIND_STEP && node->body))
            continue;
        entry->until = due;
        if (entry->kind == KIND_STEP)
            node->advanced = true;
        journal_save(flow, node);
        if (node->timer_slot)
            timers_set(&flow->timers, node);
    }
}

/* Makes the entry new again. It keeps its number and its key, so that references to it stay
 * valid. A once step keeps its arguments, for loss.c. */
static void reset(struct flow *flow, struct node *node)
{
    struct entry *entry = &node->entry;
    struct entry blank = {
        .kind = entry->kind,
        .state = entry->state,
        .flags = entry->flags & (ENTRY_REPLACED | ENTRY_UNCLEAN | ENTRY_SECRET),
        .errors = entry->errors,
        .parent = entry->parent,
        .name = entry->name,
        .occurrence = entry->occurrence,
        .arguments = memory_string(entry_has(entry, ENTRY_ONCE) ? entry->arguments : NULL),
        .began = entry->began,
        .ended = NEVER,
        .until = NEVER,
        .rejections = entry->rejections + (entry->kind == KIND_ASK && entry->code == ERROR_FAILED),
        .resets = entry->resets + 1,
        .lock_attempt = entry->lock_attempt,
    };
    if (journal_expects(node))
        node->parent->unvisited--;
    entry->name = NULL;
    entry->errors = NULL;
    entry_clear(entry);
    *entry = blank;
    journal_set_state(flow, node, STATE_NEW);
    node->advanced = true;
    journal_set_data(flow, node, NULL);
    journal_save(flow, node);
}

void repair_resolve(struct flow *flow, int64_t step, bool done, struct blob *output)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        if (node->entry.state != STATE_IN_DOUBT || (step && node->number != step))
            continue;
        if (!done) {
            reset(flow, node);
            return;
        }
        node->entry.tries = 1;
        node->entry.flags &= ~ENTRY_UNCLEAN;
        try_note_remove(flow, node);
        entry_set_error(&node->entry, ERROR_NONE, 0, NULL);
        journal_set_data(flow, node, output);
        journal_conclude(flow, node, STATE_COMPLETED);
        return;
    }
}

static void reopen(struct flow *flow, struct node *node, enum state state)
{
    struct entry *entry = &node->entry;
    journal_set_state(flow, node, state);
    entry->flags &= ~(ENTRY_SUSPENDED | ENTRY_LAST_CALL);
    entry->ended = NEVER;
    entry->interruption = INTERRUPTION_NONE;
    entry_set_error(entry, ERROR_NONE, 0, NULL);
    node->advanced = true;
    journal_save(flow, node);
}

static void rewind_node(struct flow *flow, struct node *node);

static void rewind_last_records(struct flow *flow, const struct node *node)
{
    bool was_interrupted = false;
    for (size_t i = node->child_count; i-- > 0;) {
        struct node *child = node->children[i];
        int64_t interruption = child->entry.interruption;
        if (!kind_is_operation(child->entry.kind) || child->entry.state == STATE_NEW ||
            interruption == INTERRUPTION_WITHDRAWN)
            continue;
        if (entry_has(&child->entry, ENTRY_REFUSED)) {
            reset(flow, child);
            continue;
        }
        if (!interruption && (was_interrupted || child->entry.code == ERROR_NONE))
            return;
        rewind_node(flow, child);
        if (!interruption)
            return;
        was_interrupted |= interruption != INTERRUPTION_ABANDONED;
    }
}

/* An interruption from outside reaches all that is open, and a concurrent operation may have been
 * recorded long before the last. */
static void rewind_interrupted(struct flow *flow, const struct node *node)
{
    for (size_t i = 0; i < node->child_count; i++) {
        const struct entry *entry = &node->children[i]->entry;
        if (kind_is_operation(entry->kind) && entry->interruption &&
            entry->interruption != INTERRUPTION_ABANDONED &&
            entry->interruption != INTERRUPTION_WITHDRAWN)
            rewind_node(flow, node->children[i]);
    }
}

/* Takes back the interruption that ended a body, or else the failure of its last call, with the
 * concurrent operations that the code gave up after that. */
static void rewind_body(struct flow *flow, const struct node *node)
{
    int64_t failed_in = NEVER; /* the first turn of a marked call */
    for (size_t i = 0; i < node->child_count; i++) {
        const struct entry *entry = &node->children[i]->entry;
        if (entry_has(entry, ENTRY_LAST_CALL) && entry->turn < failed_in)
            failed_in = entry->turn;
    }
    if (failed_in == NEVER)
        rewind_last_records(flow, node);
    for (size_t i = 0; failed_in != NEVER && i < node->child_count; i++) {
        const struct entry *entry = &node->children[i]->entry;
        bool given_up = entry->interruption == INTERRUPTION_ABANDONED ||
                        entry->interruption == INTERRUPTION_WITHDRAWN;
        if (entry_has(entry, ENTRY_LAST_CALL) || (given_up && failed_in && entry->turn > failed_in))
            rewind_node(flow, node->children[i]);
    }
    rewind_interrupted(flow, node);
}

static void rewind_group(struct flow *flow, struct node *node)
{
    /* The work inside cannot be continued once an undo has begun to take it back. */
    if (undo_begun(node))
        return;
    reopen(flow, node, entry_synchronized(&node->entry) ? STATE_WAITING : STATE_RUNNING);
    node->entry.until = NEVER;
    if (node->entry.kind != KIND_PARALLEL) {
        rewind_body(flow, node);
        return;
    }
    for (size_t i = 0; i < node->child_count; i++)
        if (node->children[i]->entry.state != STATE_COMPLETED)
            rewind_group(flow, node->children[i]);
}

static void rewind_node(struct flow *flow, struct node *node)
{
    struct entry *entry = &node->entry;
    bool begun = entry_has(entry, ENTRY_BEGUN);
    if (entry->state == STATE_COMPLETED) {
        /* Its outcome stands, and only the interruption that its call returned is taken back. */
        entry->interruption = INTERRUPTION_NONE;
        node->advanced = true;
        journal_save(flow, node);
    } else if (entry->kind == KIND_FINISH) {
        rewind_body(flow, flow->root);
        reset(flow, node);
    } else if (kind_table[entry->kind].encloses && (begun || !kind_is_operation(entry->kind))) {
        rewind_group(flow, node);
    } else if (entry->state == STATE_INTERRUPTED && begun) {
        reopen(flow, node, STATE_WAITING);
    } else {
        reset(flow, node);
    }
}

void repair_retry_suspended(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        if (entry_has(&node->entry, ENTRY_SUSPENDED) && !undo_begun(node))
            rewind_node(flow, node);
    }
}

void repair_retry_failed(struct flow *flow)
{
    /* The store let go of its locks when it failed. */
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        if (node->entry.lock_stage != LOCK_NONE) {
            node->entry.lock_stage = LOCK_NONE;
            journal_save(flow, node);
        }
    }

    struct node *finish = journal_find(flow, flow->root, KIND_FINISH, NULL, 0);
    if (finish)
        rewind_node(flow, finish);
    else
        rewind_body(flow, flow->root);

    /* The deadline also reached operations inside scopes and branches that are not reopened. */
    for (size_t i = 0; i < flow->journal.record_count; i++)
        if (flow->journal.records[i]->entry.interruption == INTERRUPTION_DEADLINE)
            rewind_node(flow, flow->journal.records[i]);
}
