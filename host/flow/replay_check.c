#include "host/flow/replay_check.h"

#include "common/duration.h"
#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/loss.h"

#include <inttypes.h>
#include <stdlib.h>

/* Returns true if changed code is accepted. Otherwise it suspends the instance, with both texts in
 * the reason. It frees both. */
static bool accept_or_suspend(struct flow *flow, char *recorded, char *found)
{
    bool accepted = flow->accepts_changes || flow->cancelled;
    if (!accepted)
        decide_suspend(
            flow, SUSPENSION_CHANGED_CODE,
            memory_format(
                "the code no longer fits the journal: the journal has %s, but the code %s",
                recorded, found));
    free(recorded);
    free(found);
    return accepted;
}

static char *describe_request(const struct node *parent, const struct parsed_request *parsed)
{
    char *operation = explain_operation(parent, kind_table[parsed->kind].name, parsed->name);
    char *text = memory_format("asks for %s", operation);
    free(operation);
    return text;
}

/* Takes `text`. */
static char *followed_by(char *text, const char *between, const char *detail)
{
    char *longer = memory_format("%s %s%s", text, between, detail);
    free(text);
    return longer;
}

/* Tells the node, and those inside it, that replay has gone past them. A scope that the code no
 * longer comes to would otherwise hold its locks for ever. So would one that has ended, and keeps
 * its lock for undos that have yet to run. */
static void skip(struct flow *flow, struct node *node)
{
    if (kind_table[node->entry.kind].skipped)
        kind_table[node->entry.kind].skipped(flow, node);
    for (size_t i = 0; i < node->child_count; i++)
        skip(flow, node->children[i]);
}

static void set_aside(struct flow *flow, struct node *node, enum entry_flag flag)
{
    if (journal_expects(node))
        node->parent->unvisited--;
    node->entry.flags |= flag;
    journal_save(flow, node);
    skip(flow, node);
}

static char *branches(char *text, bool each, int64_t count)
{
    char *detail = each ? memory_string("a branch for each item")
                        : memory_format("%" PRId64 " branch%s", count, count == 1 ? "" : "es");
    text = followed_by(text, "with ", detail);
    free(detail);
    return text;
}

static bool check_branches(struct flow *flow, struct node **found,
                           const struct parsed_request *parsed)
{
    struct node *node = *found;
    bool was_each = entry_has(&node->entry, ENTRY_EACH);
    bool is_each = (parsed->flags & ENTRY_EACH) != 0;
    if (node->entry.kind != KIND_PARALLEL || !entry_has(&node->entry, ENTRY_BEGUN) ||
        (was_each == is_each && (is_each || node->entry.count == parsed->count)))
        return true;
    if (!accept_or_suspend(flow, branches(explain_node(node), was_each, node->entry.count),
                           branches(memory_string("has it"), is_each, parsed->count)))
        return false;

    if (was_each != is_each) {
        set_aside(flow, node, ENTRY_REPLACED);
        *found = NULL;
        return true;
    }
    node->entry.count = parsed->count;
    journal_save(flow, node);
    for (size_t i = (size_t)parsed->count; i < node->child_count; i++)
        skip(flow, node->children[i]);
    return true;
}

/* Whether the record says something of the order of the code. A label may be anywhere. */
static bool keeps_its_place(const struct node *node)
{
    return kind_is_operation(node->entry.kind) && !kind_table[node->entry.kind].may_be_inserted;
}

static bool expects_more(const struct node *parent)
{
    for (size_t i = parent->child_count; parent->unvisited > 0 && i-- > 0;)
        if (journal_expects(parent->children[i]) && keeps_its_place(parent->children[i]))
            return true;
    return false;
}

/* Whether the code has come to the record before the one above it, or after the one below it. */
static bool out_of_place(const struct node *node)
{
    struct node **first = node->parent->children, **end = first + node->parent->child_count;
    struct node **above = first + journal_position(node);
    struct node **below = above + 1;
    while (above > first && !keeps_its_place(above[-1]))
        above--;
    while (below < end && !keeps_its_place(*below))
        below++;
    return (above > first && journal_expects(above[-1])) || (below < end && (*below)->visited);
}

/* Sleeps have no names, so one that is added or dropped gives each later one the record of another.
 * That is certain if both the length and the place differ. The length alone may be an edit. */
static bool check_sleep(struct flow *flow, struct node **found, const struct parsed_request *parsed)
{
    struct node *node = *found;
    struct entry *entry = &node->entry;
    if (!entry->duration || !parsed->duration || entry->duration == parsed->duration ||
        entry->state == STATE_NEW || flow->cancelled)
        return true;
    char was[DURATION_TEXT_SIZE], is[DURATION_TEXT_SIZE];
    duration_format(entry->duration, was);
    duration_format(parsed->duration, is);
    if (!parsed->concurrent && !node->parent->body->had_concurrent && out_of_place(node)) {
        if (!accept_or_suspend(flow, followed_by(explain_node(node), "for ", was),
                               memory_format("asks for a sleep of %s in another place", is)))
            return false;
        set_aside(flow, node, ENTRY_REPLACED);
        *found = NULL;
    } else if (!entry_ended(entry)) {
        char *message = memory_format(
            "a sleep that began for %s keeps its end, though the code now asks for %s. If a sleep "
            "was added or dropped above it, put that change behind `patched`",
            was, is);
        decide_warn(flow, "sleep_changed", message);
        free(message);
        entry->duration = 0;
        journal_save(flow, node);
    }
    return true;
}

/* The code is back at a record that other code went past. What that other code began
 * instead may hold a lock that this record needs. The record is expected again, so that its own
 * locks are given up if later code goes past it too. */
static void take_up_again(struct flow *flow, struct node *node, bool concurrent)
{
    node->entry.flags &= ~ENTRY_SKIPPABLE;
    node->parent->unvisited += journal_expects(node);
    journal_save(flow, node);
    for (size_t i = 0; !concurrent && i < node->parent->child_count; i++) {
        struct node *other = node->parent->children[i];
        if (other != node && !other->visited)
            skip(flow, other);
    }
}

static bool owes_lock(const struct node *node)
{
    for (size_t i = 0; i < node->child_count; i++)
        if (owes_lock(node->children[i]))
            return true;
    return key_lock_missing(node);
}

/* Of the calls that follow an interruption only concurrent steps are recorded. After a retry the
 * others get later records, and the step needs a new one to be in the order of the code again. */
static bool was_recorded_early(const struct node *step, const struct parsed_request *parsed)
{
    const struct entry *entry = &step->entry;
    if (entry->kind != KIND_STEP || entry->state != STATE_NEW || !parsed->concurrent ||
        entry->errors || entry_has(entry, ENTRY_UNCLEAN))
        return false;
    for (size_t i = journal_position(step) + 1; i < step->parent->child_count; i++) {
        const struct node *later = step->parent->children[i];
        if (later->visited && !later->concurrent && keeps_its_place(later))
            return true;
    }
    return false;
}

bool replay_check_recorded(struct flow *flow, struct node **node,
                           const struct parsed_request *parsed)
{
    if ((*node)->entry.kind == parsed->kind && !was_recorded_early(*node, parsed)) {
        const struct entry *entry = &(*node)->entry;
        if (entry_has(entry, ENTRY_SKIPPABLE) && (!entry_ended(entry) || owes_lock(*node)))
            take_up_again(flow, *node, parsed->concurrent);
        loss_reached(flow, *node, parsed);
        return entry->kind == KIND_SLEEP ? check_sleep(flow, node, parsed)
                                         : check_branches(flow, node, parsed);
    }
    if ((*node)->entry.state != STATE_NEW &&
        !accept_or_suspend(flow, explain_node(*node), describe_request((*node)->parent, parsed)))
        return false;
    set_aside(flow, *node, ENTRY_REPLACED);
    *node = NULL;
    return true;
}

static char *first_expected(const struct node *parent)
{
    size_t i = 0;
    while (!journal_expects(parent->children[i]) || !keeps_its_place(parent->children[i]))
        i++;
    return followed_by(explain_node(parent->children[i]), "", "next");
}

static void make_expected_skippable(struct flow *flow, struct node *parent)
{
    for (size_t i = 0; parent->unvisited > 0; i++)
        if (journal_expects(parent->children[i]))
            set_aside(flow, parent->children[i], ENTRY_SKIPPABLE);
}

static bool recorded_as_ended(const struct flow *flow, const struct node *node)
{
    if (node == flow->root)
        node = journal_find(flow, node, KIND_FINISH, NULL, 0);
    return node && entry_ended(&node->entry);
}

bool replay_check_on_new_ground(const struct flow *flow, const struct node *node)
{
    if (expects_more(node) || recorded_as_ended(flow, node) ||
        entry_has(&node->entry, ENTRY_COMMITTING))
        return false;
    /* The run that accepts changes may still come to the records that it has gone past. */
    for (size_t i = node->child_count; flow->accepts_changes && i-- > 0;)
        if (!node->children[i]->visited && entry_has(&node->children[i]->entry, ENTRY_SKIPPABLE))
            return false;
    return true;
}

json_t *replay_check_mark_replaying(const struct flow *flow, const struct node *node,
                                    json_t *header)
{
    if (node->entry.kind == KIND_STEP)
        return header; /* a try or a cleanup is never a replay */
    const struct node *finish =
        node == flow->root ? journal_find(flow, node, KIND_FINISH, NULL, 0) : NULL;
    if (node->unvisited > 0 || (finish && finish->entry.state != STATE_NEW) ||
        recorded_as_ended(flow, node))
        json_object_set_new(header, "replaying", json_true());
    return header;
}

bool replay_check_new(struct flow *flow, struct body *body, const struct parsed_request *parsed)
{
    struct node *parent = body->node;
    if (kind_table[parsed->kind].may_be_inserted)
        return true;
    if (!loss_check_new(flow, body, parsed, NULL))
        return false;
    if (parent->unvisited > 0 && !parsed->concurrent) {
        if (expects_more(parent) &&
            !accept_or_suspend(flow, first_expected(parent), describe_request(parent, parsed)))
            return false;
        make_expected_skippable(flow, parent);
    }
    return !recorded_as_ended(flow, parent) ||
           accept_or_suspend(flow, followed_by(explain_node(parent), "", "as ended"),
                             describe_request(parent, parsed));
}

/* The code has failed before coming to all that is recorded. That counts as changed code, because
 * the undos of the operations that were not replayed are unknown and would not run. */
static bool check_early_failure(struct flow *flow, struct body *body)
{
    struct node *parent = body->node;
    char *failure = explain_body_failure(body);
    char *found = memory_format("ends before it: %s", failure);
    bool fits =
        loss_check_once(flow, body, found) &&
        (recorded_as_ended(flow, parent) || loss_check_undos(flow, parent, true, found)) &&
        (!expects_more(parent) ||
         accept_or_suspend(
             flow, first_expected(parent),
             memory_format("%s\nAccepting the changes lets that failure stand, and runs the undos.",
                           found)));
    if (fits)
        make_expected_skippable(flow, parent);
    free(found);
    free(failure);
    return fits;
}

/* The code has ended by itself, perhaps before coming to all that is recorded. Its author may well
 * have meant that, so it is only suspect, unless a once step is among what is left. */
static bool check_early_end(struct flow *flow, struct body *body)
{
    struct node *parent = body->node;
    /* Of operations that overlap, one that fails may end the code before the rest are replayed. */
    if (!(body->had_concurrent && body->earlier_failure) &&
        !loss_check_once(flow, body, "ends before it"))
        return false;
    const struct node *left = NULL;
    for (size_t i = 0; parent->unvisited > 0 && !left && i < parent->child_count; i++)
        if (journal_expects(parent->children[i]) && keeps_its_place(parent->children[i]))
            left = parent->children[i];
    if (!left || (body->had_concurrent && body->earlier_failure))
        return true;
    /* To a check, a failure is more than suspect, and its verdict names what is left. */
    if (flow->options.checking && body->status != 0)
        return true;

    char *operation = explain_node(left);
    char *message =
        memory_format("the code ended without coming to %s, which is in the journal. If "
                      "that was not meant, see to the work that was to follow it",
                      operation);
    bool goes_on = flow->accepts_changes ||
                   decide_suspect(flow, "passed_over", SUSPENSION_CHANGED_CODE, message);
    if (goes_on)
        make_expected_skippable(flow, parent);
    free(message);
    free(operation);
    return goes_on;
}

bool replay_check_end(struct flow *flow, struct body *body)
{
    struct node *parent = body->node;
    bool fails = body->status != 0 && !body->had_concurrent;
    if (parent->unvisited == 0 && parent->unreached_once == 0)
        return true;
    if (!body->returned_interruption &&
        !(fails ? check_early_failure(flow, body) : check_early_end(flow, body)))
        return false;
    parent->passed_all = !body->had_concurrent;
    for (size_t i = 0; i < parent->child_count; i++)
        if (!parent->children[i]->visited)
            skip(flow, parent->children[i]);
    return true;
}

bool replay_check_continue(struct flow *flow, struct body *body)
{
    return check_early_end(flow, body) && loss_check_undos(flow, flow->root, false, NULL);
}
