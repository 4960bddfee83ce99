#include "host/flow/fit.h"

#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/scope.h"
#include "host/flow/wording.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Takes both sides. */
static bool tolerate(struct flow *flow, char *recorded, char *found)
{
    bool tolerated = flow->accepts_changes || flow->cancelled;
    if (!tolerated)
        decide_suspend(
            flow, SUSPENSION_CHANGED_CODE,
            memory_format(
                "the code no longer fits the journal: the journal has %s, but the code %s",
                recorded, found));
    free(recorded);
    free(found);
    return tolerated;
}

static char *asks_for(const struct node *parent, const struct ask *ask)
{
    char *operation = wording_operation(parent, entry_kind_name(ask->kind), ask->name);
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

/* Code that does not come to a scope must not be kept waiting by that scope's locks. */
static void release_within(struct flow *flow, struct node *node)
{
    if (entry_ended(&node->entry))
        return;
    if (node->locked)
        scope_yield_locks(flow, node);
    for (size_t i = 0; i < node->child_count; i++)
        release_within(flow, node->children[i]);
}

static void set_aside(struct flow *flow, struct node *node, enum entry_flag flag)
{
    if (journal_expects(node))
        node->parent->unvisited--;
    node->entry.flags |= flag;
    journal_save(flow, node);
    release_within(flow, node);
}

static bool fit_arguments(struct flow *flow, struct node *node, const struct ask *ask)
{
    struct entry *entry = &node->entry;
    if (!entry->arguments || !ask->arguments || strcmp(entry->arguments, ask->arguments) == 0)
        return true;
    if (!tolerate(flow, followed_by(wording_node(node), "as ", entry->arguments),
                  memory_format("has it as %s", ask->arguments)))
        return false;
    free(entry->arguments);
    entry->arguments = memory_string(ask->arguments);
    journal_save(flow, node);
    return true;
}

static char *branches(char *text, bool each, int64_t count)
{
    char *detail = each ? memory_string("a branch for each item")
                        : memory_format("%" PRId64 " branch%s", count, count == 1 ? "" : "es");
    text = followed_by(text, "with ", detail);
    free(detail);
    return text;
}

static bool fit_branches(struct flow *flow, struct node **found, const struct ask *ask)
{
    struct node *node = *found;
    bool was_each = entry_has(&node->entry, ENTRY_EACH);
    bool is_each = (ask->flags & ENTRY_EACH) != 0;
    if (node->entry.kind != KIND_PARALLEL || !entry_has(&node->entry, ENTRY_BEGUN) ||
        (was_each == is_each && (is_each || node->entry.count == ask->count)))
        return true;
    if (!tolerate(flow, branches(wording_node(node), was_each, node->entry.count),
                  branches(memory_string("has it"), is_each, ask->count)))
        return false;

    if (was_each != is_each) {
        set_aside(flow, node, ENTRY_REPLACED);
        *found = NULL;
        return true;
    }
    node->entry.count = ask->count;
    journal_save(flow, node);
    for (size_t i = (size_t)ask->count; i < node->child_count; i++)
        release_within(flow, node->children[i]);
    return true;
}

bool fit_recorded(struct flow *flow, struct node **node, const struct ask *ask)
{
    if ((*node)->entry.kind == ask->kind)
        return fit_arguments(flow, *node, ask) && fit_branches(flow, node, ask);
    if ((*node)->entry.state != STATE_NEW &&
        !tolerate(flow, wording_node(*node), asks_for((*node)->parent, ask)))
        return false;
    set_aside(flow, *node, ENTRY_REPLACED);
    *node = NULL;
    return true;
}

static char *first_expected(const struct node *parent)
{
    size_t i = 0;
    while (!journal_expects(parent->children[i]))
        i++;
    return followed_by(wording_node(parent->children[i]), "", "next");
}

static void excuse_expected(struct flow *flow, struct node *parent)
{
    for (size_t i = 0; parent->unvisited > 0; i++)
        if (journal_expects(parent->children[i]))
            set_aside(flow, parent->children[i], ENTRY_EXCUSED);
}

static bool recorded_as_ended(const struct flow *flow, const struct node *node)
{
    if (node == flow->root)
        node = journal_find(flow, node, KIND_FINISH, NULL, 0);
    return node && entry_ended(&node->entry);
}

json_t *fit_mark_replaying(const struct flow *flow, const struct node *node, json_t *header)
{
    const struct node *finish =
        node == flow->root ? journal_find(flow, node, KIND_FINISH, NULL, 0) : NULL;
    if (node->unvisited > 0 || (finish && finish->entry.state != STATE_NEW) ||
        recorded_as_ended(flow, node))
        json_object_set_new(header, "replaying", json_true());
    return header;
}

bool fit_new(struct flow *flow, struct body *body, const struct ask *ask)
{
    struct node *parent = body->node;
    /* A label changes nothing that the workflow can read, so one may be added anywhere. */
    if (ask->kind == KIND_LABEL)
        return true;
    if (parent->unvisited > 0 && !ask->concurrent) {
        if (!tolerate(flow, first_expected(parent), asks_for(parent, ask)))
            return false;
        excuse_expected(flow, parent);
    }
    return !recorded_as_ended(flow, parent) ||
           tolerate(flow, followed_by(wording_node(parent), "", "as ended"), asks_for(parent, ask));
}

bool fit_end(struct flow *flow, struct body *body)
{
    struct node *parent = body->node;
    if (parent->unvisited == 0)
        return true;
    /* To fail here would be to go on without the undos of what has not been replayed. */
    if (body->status != 0 && !body->landed && !body->had_concurrent) {
        char *blame = wording_blame(body);
        char *found = memory_format("ends before it: %s", blame);
        free(blame);
        if (!tolerate(flow, first_expected(parent), found))
            return false;
        excuse_expected(flow, parent);
    }
    for (size_t i = 0; i < parent->child_count; i++)
        if (!parent->children[i]->visited)
            release_within(flow, parent->children[i]);
    return true;
}
