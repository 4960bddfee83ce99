#include "host/flow/variables.h"

#include "common/memory.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/parallel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The branches of one parallel that have used one variable. Only the first two are kept for each
 * sort of use, because at least one of two differs from the branch that is being checked. */
struct users {
    const struct node *branches[2][2][2]; /* [writes][is covered] */
};

/* One `get` or `set`, seen from one of the branches around it. It is `covered` if a scope between
 * the two is synchronized on the variable. */
struct use {
    const struct node *node;
    const struct node *branch;
    bool writes, covered;
};

static bool covers(const struct entry *scope, const char *name)
{
    for (size_t i = 0; i < json_array_size(scope->sync); i++)
        if (strcmp(json_string_value(json_array_get(scope->sync, i)), name) == 0)
            return true;
    return entry_covers_all(scope);
}

static struct use use_of(const struct node *node)
{
    return (struct use){.node = node, .branch = node, .writes = node->entry.kind == KIND_SET};
}

/* Moves `use` out to the next branch around it. Returns false if there is none. */
static bool next_branch(struct use *use)
{
    const struct node *inner = use->branch;
    for (const struct node *node = inner->parent; node; inner = node, node = node->parent) {
        if (node->entry.kind == KIND_BRANCH) {
            use->branch = node;
            return true;
        }
        /* A scope's undos run after it has let go of its variables. */
        if (inner->entry.kind != KIND_UNDO && covers(&node->entry, use->node->entry.name))
            use->covered = true;
    }
    return false;
}

static const struct node *conflicting_branch(const struct use *use)
{
    const struct users *users =
        map_get(&journal_group(use->branch->parent)->shared, use->node->entry.name);
    for (int writes = !use->writes; users && writes <= 1; writes++)
        for (int covered = 0; covered <= !use->covered; covered++)
            for (int i = 0; i < 2; i++)
                if (users->branches[writes][covered][i] &&
                    users->branches[writes][covered][i] != use->branch)
                    return users->branches[writes][covered][i];
    return NULL;
}

static void note_use(const struct node *node)
{
    for (struct use use = use_of(node); next_branch(&use);) {
        struct map *shared = &journal_group(use.branch->parent)->shared;
        struct users *users = map_get(shared, node->entry.name);
        if (!users) {
            users = memory_zeroed(sizeof(*users));
            map_put(shared, node->entry.name, users);
        }
        const struct node **first = users->branches[use.writes][use.covered];
        if (!first[0])
            first[0] = use.branch;
        else if (first[0] != use.branch)
            first[1] = use.branch;
    }
}

static bool check_use(struct flow *flow, struct node *node)
{
    for (struct use use = use_of(node); next_branch(&use);) {
        const struct node *other = conflicting_branch(&use);
        if (!other)
            continue;
        int64_t a = other->entry.occurrence;
        int64_t b = use.branch->entry.occurrence;
        char *message = memory_format("unsynchronized use of the variable \"%s\" by branch %" PRId64
                                      " and branch %" PRId64 "; put each use in a scope that is "
                                      "synchronized on it",
                                      node->entry.name, a < b ? a : b, a < b ? b : a);
        int status = error_exit_status(ERROR_UNSYNCHRONIZED);
        entry_set_error(&node->entry, ERROR_UNSYNCHRONIZED, status, message);
        parallel_fail(flow, use.branch->parent, ERROR_UNSYNCHRONIZED, status, message);
        free(message);
        return false;
    }
    return true;
}

void variables_restore_uses(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        const struct node *node = flow->journal.records[i];
        const struct entry *entry = &node->entry;
        if ((entry->kind == KIND_GET || entry->kind == KIND_SET) &&
            (entry->state == STATE_COMPLETED || entry->code == ERROR_NOT_FOUND))
            note_use(node);
    }
}

#define VALUE_BYTES 256 /* roughly what one takes beside its payload */

/* What is in memory of a variable. One that has none is left in the store, or is not set. */
struct value {
    bool set;
    struct blob *data;
};

static size_t weight(const struct value *value)
{
    return VALUE_BYTES + blob_size(value->data);
}

static void release_value(void *value)
{
    blob_unref(((struct value *)value)->data);
    free(value);
}

static void forget(struct variables *variables, const char *name)
{
    struct value *value = map_remove(&variables->names, name);
    if (!value)
        return;
    variables->bytes -= weight(value);
    release_value(value);
}

static void hold(struct variables *variables, const char *name, bool set, struct blob *data)
{
    forget(variables, name);
    struct value *value = memory_zeroed(sizeof(*value));
    *value = (struct value){set, blob_ref(data)};
    variables->bytes += weight(value);
    map_put(&variables->names, name, value);
}

/* The store has every value by the time that it is asked for one, so any may be dropped. */
static void drop_if_over(struct flow *flow, const char *name)
{
    if (flow->options.spare_bytes && flow->variables.bytes > flow->options.spare_bytes) {
        forget(&flow->variables, name);
        flow->variables.others_left = true;
    }
}

void variables_load(struct flow *flow, const struct instance *instance)
{
    flow->variables.others_left = instance->variables_left;
    for (size_t i = 0; i < instance->variable_count; i++)
        hold(&flow->variables, instance->variables[i].name, true, instance->variables[i].value);
}

bool variables_want(const struct flow *flow, const char *name, struct want *want)
{
    *want = (struct want){.kind = WANT_VARIABLE, .name = (char *)name};
    return flow->variables.others_left && !map_get(&flow->variables.names, name);
}

void variables_supply(struct flow *flow, const char *name, const struct supply *supply)
{
    hold(&flow->variables, name, supply->found, supply->data);
}

void variables_put(struct flow *flow, const char *name, struct blob *value)
{
    flow->fetch.outdated = true;
    hold(&flow->variables, name, true, value);
    drop_if_over(flow, name);
}

void variables_write(struct flow *flow, const char *name, struct blob *value)
{
    struct changes *changes = &flow->decisions.changes;
    variables_put(flow, name, value);
    *APPEND(changes->variables, changes->variable_count) =
        (struct variable){.name = memory_string(name), .value = blob_ref(value)};
}

static enum state read_value(struct flow *flow, struct node *node, struct group *atomic)
{
    const struct node *written = atomic ? map_get(&atomic->written, node->entry.name) : NULL;
    const struct value *value = map_get(&flow->variables.names, node->entry.name);
    if (!written && (!value || !value->set)) {
        entry_set_error(&node->entry, ERROR_NOT_FOUND, error_exit_status(ERROR_NOT_FOUND),
                        "the variable is not set");
        return STATE_FAILED;
    }
    journal_set_data(flow, node, written ? written->data : value->data);
    drop_if_over(flow, node->entry.name);
    return STATE_COMPLETED;
}

static enum state use_value(struct flow *flow, struct node *node, struct group *atomic,
                            struct blob *value)
{
    if (!check_use(flow, node))
        return STATE_FAILED;
    note_use(node);
    if (node->entry.kind == KIND_GET)
        return read_value(flow, node, atomic);
    if (atomic) {
        journal_set_data(flow, node, value);
    } else {
        journal_keep_value(flow, node, value);
        variables_write(flow, node->entry.name, value);
    }
    return STATE_COMPLETED;
}

void variables_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    struct group *atomic = journal_atomic_around(node);
    if (entry->state == STATE_NEW)
        journal_conclude(flow, node, use_value(flow, node, atomic, parsed->request->payload));

    if (atomic && entry->kind == KIND_SET && entry->state == STATE_COMPLETED) {
        const struct node *other = map_get(&atomic->written, entry->name);
        if (!other || other->number < node->number)
            map_put(&atomic->written, entry->name, node);
    }
    operation_answer(flow, node);
}

void variables_clear(struct flow *flow)
{
    map_clear(&flow->variables.names, release_value);
}
