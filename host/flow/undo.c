#include "host/flow/undo.h"

#include "common/memory.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/loss.h"

#include <stdlib.h>

void undo_hand_over(struct node *from, struct node *to)
{
    TAILQ_CONCAT(&to->undos, &from->undos, undo_link);
}

bool undo_begun(const struct node *node)
{
    for (size_t i = node->child_count; i-- > 0;)
        if (node->children[i]->entry.kind == KIND_UNDO)
            return true;
    return false;
}

bool undo_followed_failure(const struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        const struct node *node = flow->journal.records[i];
        if (node->entry.kind == KIND_UNDO && node->parent->entry.state != STATE_COMPLETED)
            return true;
    }
    return false;
}

static int by_end_order(const void *a, const void *b)
{
    int64_t first = (*(struct node *const *)a)->entry.end_order;
    int64_t second = (*(struct node *const *)b)->entry.end_order;
    return (first > second) - (first < second);
}

/* The outermost branch around `done`, within `node`, whose parallel has asked for its branches to
 * be undone side by side; or NULL. */
static const struct node *branch_around(const struct node *done, const struct node *node)
{
    const struct node *branch = NULL;
    for (; done->parent && done != node; done = done->parent)
        if (done->entry.kind == KIND_BRANCH && done->parent->entry.undo_limit > 1)
            branch = done;
    return branch;
}

static int by_branch(const void *a, const void *b, void *node)
{
    int64_t first = branch_around(*(struct node *const *)a, node)->entry.occurrence;
    int64_t second = branch_around(*(struct node *const *)b, node)->entry.occurrence;
    return first == second ? by_end_order(a, b) : (first > second) - (first < second);
}

/* Finds the newest undos that belong together: those of one such parallel, or else just one. */
static void gather(struct node *node)
{
    struct group *group = node->group;
    size_t from = group->undos_due_count - 1;
    const struct node *branch = branch_around(group->undos_due[from], node);
    group->undoing = branch ? branch->parent : NULL;
    while (branch && from > 0 && (branch = branch_around(group->undos_due[from - 1], node)) &&
           branch->parent == group->undoing)
        from--;
    group->undos_from = from;
    if (group->undoing)
        qsort_r(group->undos_due + from, group->undos_due_count - from, sizeof(struct node *),
                by_branch, node);
}

/* Whether the undo at `index` is followed by another of its branch, at `index - 1`. */
static bool branch_goes_on(const struct node *node, size_t index)
{
    const struct group *group = node->group;
    return index > group->undos_from && branch_around(group->undos_due[index], node) ==
                                            branch_around(group->undos_due[index - 1], node);
}

/* Begins the undo at `index`, or the next of its branch that has not finished, if there is one. */
static void begin(struct flow *flow, struct node *node, size_t index)
{
    struct group *group = node->group;
    for (; group->undos_due[index]->undone && !journal_replays_undos(node); index--)
        if (!branch_goes_on(node, index))
            return;
    const struct node *done = group->undos_due[index];
    struct node *undo = journal_find(flow, node, KIND_UNDO, NULL, done->number);
    if (!undo) {
        undo = journal_add(flow, node, KIND_UNDO, done->entry.name, done->number);
        journal_set_state(flow, undo, STATE_RUNNING);
        journal_save(flow, undo);
    }
    json_t *directive = json_pack("{ss so}", "do", "undo", "undo", json_deep_copy(done->undo));
    if (group->undoing)
        json_object_set_new(directive, "concurrent", json_true());
    group->undos_running++;
    body_begin(flow, undo, node->caller, directive, done->data)->undo_index = index;
}

static bool has_room(const struct group *group)
{
    return group->undos_running == 0 ||
           (group->undoing && group->undos_due_count > group->undos_from &&
            group->undos_running < group->undoing->entry.undo_limit);
}

static void run_next(struct flow *flow, struct node *node)
{
    struct group *group = node->group;
    while (group && group->undos_due_count > 0 && has_room(group)) {
        if (!group->undoing || group->undos_due_count == group->undos_from)
            gather(node);
        size_t newest = --group->undos_due_count;
        while (branch_goes_on(node, group->undos_due_count))
            group->undos_due_count--;
        begin(flow, node, newest);
    }
    if (!group || group->undos_running == 0) {
        key_lock_undos_ended(flow, node);
        kind_table[node->entry.kind].undos_ended(flow, node);
    }
}

static void suspend_at(struct flow *flow, struct node *node, enum suspension suspension,
                       char *reason)
{
    if (!entry_has(&node->entry, ENTRY_SUSPENDED)) {
        node->entry.flags |= ENTRY_SUSPENDED;
        journal_save(flow, node);
    }
    decide_suspend(flow, suspension, reason);
}

/* With on_error = "suspend", a failure stops before its first undo, or at the workflow's end. A
 * failure with nothing to undo is passed outward instead, because the workflow may still handle
 * it. */
static bool stops_for_operator(const struct flow *flow, const struct node *node)
{
    return flow->options.suspend_on_error && !flow->cancelled && !flow->timed_out &&
           node->entry.state == STATE_FAILED &&
           (node->entry.kind == KIND_FINISH || !TAILQ_EMPTY(&node->undos)) && !undo_begun(node);
}

/* Returns false if changed code has not made known an undo that is now due. */
static bool check_known(struct flow *flow, struct node *node)
{
    const struct entry *entry = &node->entry;
    if (entry->kind == KIND_FINISH)
        return loss_check_undos(flow, flow->root,
                                entry->state != STATE_COMPLETED || flow->cancelled, NULL);
    return (entry->code == ERROR_NONE && !entry->winner) ||
           loss_check_undos(flow, node, false, NULL);
}

void undo_run(struct flow *flow, struct node *node)
{
    if (stops_for_operator(flow, node)) {
        suspend_at(flow, node, SUSPENSION_ERROR, explain_failure(node));
        return;
    }
    if (!check_known(flow, node))
        return;
    if (!TAILQ_EMPTY(&node->undos)) {
        struct group *group = journal_group(node);
        struct node *done;
        TAILQ_FOREACH (done, &node->undos, undo_link)
            *APPEND(group->undos_due, group->undos_due_count) = done;
        qsort(group->undos_due, group->undos_due_count, sizeof(struct node *), by_end_order);
        if (!node->number)
            journal_save(flow, node);
    }
    run_next(flow, node);
}

void undo_body_ended(struct flow *flow, struct node *undo)
{
    const struct body *body = undo->body;
    if (!entry_ended(&undo->entry)) {
        char *failure = body->status != 0 ? explain_body_failure(body) : NULL;
        entry_set_error(&undo->entry, failure ? ERROR_FAILED : ERROR_NONE, body->status, failure);
        journal_conclude(flow, undo, failure ? STATE_FAILED : STATE_COMPLETED);
        undo->parent->advanced = true;
        free(failure);
    }
    if (undo->entry.state != STATE_COMPLETED) {
        suspend_at(flow, undo, SUSPENSION_UNDO_FAILED, explain_failure(undo));
        return;
    }
    struct node *node = undo->parent;
    /* Another undo may have failed meanwhile, and the operator then decides what comes next. */
    if (node->group->undoing && flow->status == INSTANCE_SUSPENDED)
        return;
    node->group->undos_running--;
    if (branch_goes_on(node, body->undo_index))
        begin(flow, node, body->undo_index - 1);
    run_next(flow, node);
}
