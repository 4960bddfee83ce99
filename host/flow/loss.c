#include "host/flow/loss.h"

#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ONCE_RISK "a once step could run twice"

/* The records that one check has found. */
struct losses {
    struct node **nodes;
    size_t count;
};

static void count_once(struct node *node, int change)
{
    for (; node; node = node->entry.kind == KIND_UNDO ? NULL : node->parent)
        node->unreached_once += change;
}

void loss_load(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        const struct entry *entry = &node->entry;
        if (entry->state != STATE_COMPLETED)
            continue;
        if (entry_has(entry, ENTRY_ONCE) && !entry_has(entry, ENTRY_ONCE_WAIVED))
            count_once(node, 1);
        if (entry->ran_with)
            map_put(&flow->displaced, entry->ran_with, node);
        struct node *done =
            entry->kind == KIND_UNDO ? journal_record(flow, entry->occurrence) : NULL;
        if (done)
            done->undone = true;
    }
}

void loss_reached(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    if (node->entry.kind == KIND_STEP && node->unreached_once)
        count_once(node, -1);
    /* A waiver lapses when the code fits again, and an undo that the code has gained is kept. */
    int64_t flags = node->entry.flags & ~ENTRY_ONCE_WAIVED;
    if (parsed->undo && (flags & (ENTRY_NO_UNDO | ENTRY_UNDO_WAIVED)))
        flags = (flags & ~(ENTRY_NO_UNDO | ENTRY_UNDO_WAIVED)) | ENTRY_UNDO;
    if (flags != node->entry.flags) {
        node->entry.flags = flags;
        journal_save(flow, node);
    }
}

void loss_arguments_accepted(struct flow *flow, struct node *node, const char *arguments)
{
    struct entry *entry = &node->entry;
    if (entry->state != STATE_COMPLETED || !entry_has(entry, ENTRY_ONCE))
        return;
    if (!entry->ran_with) {
        entry->ran_with = memory_string(entry->arguments);
        map_put(&flow->displaced, entry->ran_with, node);
    } else if (strcmp(entry->ran_with, arguments) == 0) {
        map_remove(&flow->displaced, entry->ran_with);
        free(entry->ran_with);
        entry->ran_with = NULL;
    }
}

static void waive(struct flow *flow, const struct losses *losses, enum entry_flag waiver)
{
    for (size_t i = 0; i < losses->count; i++) {
        losses->nodes[i]->entry.flags |= waiver;
        journal_save(flow, losses->nodes[i]);
        if (waiver == ENTRY_ONCE_WAIVED)
            count_once(losses->nodes[i], -1);
    }
}

/* Names the first, and counts the rest. */
static char *describe(const struct losses *losses)
{
    char *first = explain_node(losses->nodes[0]);
    if (losses->count == 1)
        return first;
    char *text = memory_format("%s (and %zu more)", first, losses->count - 1);
    free(first);
    return text;
}

static void suspend(struct flow *flow, const char *risk, const char *recorded, const char *found)
{
    flow->needs_force |= flow->status == INSTANCE_EXECUTING;
    decide_suspend(flow, SUSPENSION_CHANGED_CODE,
                   memory_format("the code no longer fits the journal, and %s: the journal has %s, "
                                 "but the code %s",
                                 risk, recorded, found));
}

/* Frees the list. Returns whether the run may go on. */
static bool settle(struct flow *flow, struct losses *losses, enum entry_flag waiver,
                   const char *found)
{
    bool goes_on = losses->count == 0 || flow->forces_changes;
    if (goes_on) {
        waive(flow, losses, waiver);
    } else {
        const char *risk = waiver == ENTRY_ONCE_WAIVED ? ONCE_RISK
                           : entry_has(&losses->nodes[0]->entry, ENTRY_UNDO)
                               ? "an undo cannot run"
                               : "an undo may be lost (release 1.0 did not record which have one)";
        char *recorded = describe(losses);
        suspend(flow, risk, recorded, found);
        free(recorded);
    }
    free(losses->nodes);
    return goes_on;
}

/* Finds the once steps in `node` that replay has not come to. An open operation may still come to
 * its own. Unless `arguments` is NULL, only steps with those arguments count. Nor do those that
 * were answered in the turn `before` or later. */
static void find_once(struct node *node, const char *arguments, int64_t before,
                      struct losses *losses)
{
    const struct entry *entry = &node->entry;
    if (entry->kind == KIND_STEP && entry->turn < before &&
        (!arguments || (entry->arguments && strcmp(entry->arguments, arguments) == 0)))
        *APPEND(losses->nodes, losses->count) = node;
    for (size_t i = 0; i < node->child_count; i++) {
        struct node *child = node->children[i];
        if (child->unreached_once && !child->open && child->entry.kind != KIND_UNDO)
            find_once(child, arguments, before, losses);
    }
}

/* An item that is put at the front of a list gives each step of its loop the record of the next,
 * and leaves the last with none. */
static bool check_displaced(struct flow *flow, const char *arguments, int64_t flags)
{
    const struct node *node = arguments ? map_get(&flow->displaced, arguments) : NULL;
    if (!node || flow->forces_changes)
        return true;
    char *recorded = explain_node(node);
    bool secret = (node->entry.flags | flags) & ENTRY_SECRET;
    char *found =
        memory_format("asks anew for what that step ran: %s", secret ? "(secret)" : arguments);
    suspend(flow, ONCE_RISK, recorded, found);
    free(found);
    free(recorded);
    return false;
}

static bool same_text(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Unchanged code may have asked for other once steps while this concurrent one was open. So of
 * those that were recorded after it, only one with its arguments counts, and only if that has
 * another name or scope, or these are not the arguments that it had. */
static void drop_later(struct losses *losses, const struct node *reset, const char *arguments)
{
    bool changed = reset->entry.arguments && !same_text(reset->entry.arguments, arguments);
    size_t kept = 0;
    for (size_t i = 0; i < losses->count; i++) {
        struct node *node = losses->nodes[i];
        if (node->number < reset->number || (same_text(node->entry.arguments, arguments) &&
                                             (changed || node->parent != reset->parent ||
                                              !same_text(node->entry.name, reset->entry.name))))
            losses->nodes[kept++] = node;
    }
    losses->count = kept;
}

/* Settles the once steps that the step `name` in `parent` could repeat. */
static bool settle_repeats(struct flow *flow, struct losses *losses, const struct node *parent,
                           const char *name, const char *where)
{
    if (losses->count == 0) {
        free(losses->nodes);
        return true;
    }
    char *operation = explain_operation(parent, "step", name);
    char *found = memory_format("asks for %s %s", operation, where);
    bool goes_on = settle(flow, losses, ENTRY_ONCE_WAIVED, found);
    free(found);
    free(operation);
    return goes_on;
}

bool loss_check_new(struct flow *flow, const struct body *body, const struct parsed_request *parsed,
                    const struct node *reset)
{
    /* A step that is not declared once can be recognized only by its arguments. */
    bool once = (parsed->flags & ENTRY_ONCE) != 0;
    if (parsed->kind != KIND_STEP || (!once && !parsed->arguments) || body->interruption)
        return true;

    if (!check_displaced(flow, parsed->arguments, parsed->flags))
        return false;

    /* Other branches, and operations that overlap, replay at a pace of their own. An ordered replay
     * still tells two things: a once step is recorded as it is asked for, so before any that is
     * asked for later, and a scope begins only after the answers of earlier turns. */
    struct losses losses = {0};
    bool overlaps = parsed->concurrent && !(once && flow->journal.ordered);
    int inside = 0;
    int64_t before = INT64_MAX;
    for (struct node *node = body->node; node && !overlaps; node = node->parent) {
        if (node->unreached_once > inside && node->entry.kind != KIND_PARALLEL)
            find_once(node, once ? NULL : parsed->arguments, before, &losses);
        inside = node->unreached_once;
        if (node->concurrent)
            before = flow->journal.ordered ? MIN(before, node->entry.begin_turn) : 0;
        overlaps = before == 0 || node->entry.kind == KIND_UNDO;
    }
    if (reset && parsed->concurrent)
        drop_later(&losses, reset, parsed->arguments);
    return settle_repeats(flow, &losses, body->node, parsed->name, "before it");
}

static bool waits_for_unfinished(const struct node *node);

/* One that has ended may still owe a cleanup or an undo, and changed code may have new work inside
 * it. */
static bool is_unfinished(const struct node *node)
{
    if (!entry_ended(&node->entry) || entry_has(&node->entry, ENTRY_UNCLEAN) ||
        waits_for_unfinished(node))
        return true;
    for (size_t i = 0; i < node->child_count; i++) {
        const struct node *child = node->children[i];
        if (!kind_is_operation(child->entry.kind) && child->body && is_unfinished(child))
            return true;
    }
    return false;
}

static bool waits_for_unfinished(const struct node *node)
{
    const struct node *open = node->body ? TAILQ_FIRST(&node->body->open) : NULL;
    return open && !open->concurrent && is_unfinished(open);
}

/* The number of the newest record that the node's code has asked for. A concurrent step does not
 * count, since it may have been recorded long after it was asked for. Code that has ended, or
 * waits for one unfinished operation, is past all its records. */
static int64_t newest_asked(const struct flow *flow, const struct node *node)
{
    if (node->passed_all || waits_for_unfinished(node))
        return INT64_MAX;
    for (size_t i = node->child_count; i-- > 0;) {
        const struct node *child = node->children[i];
        if (child->visited && kind_is_operation(child->entry.kind) &&
            !(child->concurrent && (child->entry.kind == KIND_STEP || !flow->journal.ordered)))
            return child->number;
    }
    return 0;
}

/* A retry of a race can reopen more branches than its limit has places for. Replay cannot tell
 * what the rest would ask for until the `unfinished` ones before them have done new work. */
static bool is_crowded_out(const struct node *branch, int64_t unfinished)
{
    int64_t limit = branch->parent->entry.limit;
    return limit && unfinished >= limit && !branch->body;
}

/* Finds the once steps like `step` that the code has gone past, which unchanged code never does.
 * With `past`, that is known of all in `node`. It also finds those in a branch that is crowded out,
 * but not for a step that has only a name, since the branches of a race often share their names. */
static void find_moved(const struct flow *flow, const struct node *node, const struct entry *step,
                       bool past, struct losses *losses)
{
    int64_t newest = newest_asked(flow, node), unfinished = 0;
    for (size_t i = 0; i < node->child_count; i++) {
        struct node *child = node->children[i];
        const struct entry *entry = &child->entry;
        bool crowded_out = step->arguments && is_crowded_out(child, unfinished);
        unfinished += !entry_ended(entry);
        if (!child->unreached_once || entry->kind == KIND_UNDO)
            continue;
        bool left = entry->kind == KIND_BRANCH
                        ? entry->occurrence >= node->entry.count || crowded_out
                        : !child->visited && (child->number < newest ||
                                              entry_has(entry, ENTRY_SKIPPABLE | ENTRY_REPLACED));
        if (entry->kind != KIND_STEP)
            find_moved(flow, child, step, past || left, losses);
        else if ((past || left) &&
                 (entry->arguments && step->arguments ? same_text(entry->arguments, step->arguments)
                                                      : same_text(entry->name, step->name)))
            *APPEND(losses->nodes, losses->count) = child;
    }
}

bool loss_has_like(const struct flow *flow, const struct node *step)
{
    struct losses losses = {0};
    find_moved(flow, flow->root, &step->entry, true, &losses);
    free(losses.nodes);
    return losses.count > 0;
}

bool loss_check_moved(struct flow *flow, const struct node *step)
{
    /* Its record may have gone to other arguments while the step waited for other branches. */
    if (!check_displaced(flow, step->entry.arguments, step->entry.flags))
        return false;
    if (!flow->root->unreached_once)
        return true;
    /* A step in something that had ended is changed code, whatever the other branches have come to.
     * Those that wait for a free place have come to nothing yet. */
    bool changed = false;
    for (const struct node *node = step->parent; node; node = node->parent) {
        if (node->entry.kind == KIND_UNDO)
            return true;
        changed |= entry_ended(&node->entry);
    }
    struct losses losses = {0};
    find_moved(flow, flow->root, &step->entry, changed, &losses);
    return settle_repeats(flow, &losses, step->parent, step->entry.name, "instead");
}

bool loss_check_once(struct flow *flow, const struct body *body, const char *found)
{
    /* Interrupted code runs no step, and the code around it is checked in its turn. */
    if (!body->node->unreached_once || body->interruption || body->returned_interruption)
        return true;
    struct losses losses = {0};
    find_once(body->node, NULL, INT64_MAX, &losses);
    return settle(flow, &losses, ENTRY_ONCE_WAIVED, found);
}

static bool undo_is_lost(const struct node *node)
{
    const struct entry *entry = &node->entry;
    if (node->undo || node->undone || entry_has(entry, ENTRY_NO_UNDO) ||
        entry_has(entry, ENTRY_UNDO_WAIVED) || entry_has(entry, ENTRY_COPIED))
        return false;
    return entry_has(entry, ENTRY_UNDO) || !node->visited;
}

static void find_undos(struct node *node, bool due, struct losses *losses)
{
    const struct entry *entry = &node->entry;
    if (entry->state == STATE_COMPLETED &&
        (entry->kind == KIND_STEP || entry->kind == KIND_SCOPE)) {
        if (due && undo_is_lost(node))
            *APPEND(losses->nodes, losses->count) = node;
        /* A completed scope's undo replaces those inside it. */
        due &= !node->undo && !node->undone && !entry_has(entry, ENTRY_UNDO);
    }
    due |= entry->code != ERROR_NONE && kind_table[entry->kind].undos_ended;
    for (size_t i = 0; i < node->child_count; i++) {
        struct node *child = node->children[i];
        bool lost_race = entry->winner && child->entry.occurrence != entry->winner - 1;
        if (child->entry.kind != KIND_UNDO && child->entry.kind != KIND_FINISH)
            find_undos(child, due || lost_race, losses);
    }
}

bool loss_check_undos(struct flow *flow, struct node *node, bool all_due, const char *found)
{
    if (!node->loaded)
        return true;
    struct losses losses = {0};
    find_undos(node, all_due, &losses);
    if (!found)
        found = losses.count && losses.nodes[0]->visited ? "no longer gives it an undo"
                                                         : "does not come to it";
    return settle(flow, &losses, ENTRY_UNDO_WAIVED, found);
}
