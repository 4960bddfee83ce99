#include "host/flow/rerun_values.h"

#include "common/limits.h"
#include "common/memory.h"

#include <stdlib.h>

enum {
    UNKNOWN = -2,
};

/* What is known of one variable or label, as far as the journal has been read. */
struct trail {
    int64_t source;            /* as in struct rewind_value, or UNKNOWN */
    bool overwritten;          /* a write that is being taken back has replaced that value */
    const struct node *atomic; /* the last atomic scope that wrote it */
};

struct gathering {
    struct rewind *rewind;
    bool labels, round_start_known;
    const char *unknown; /* the name of a variable that cannot be rewound */
};

static const struct node *atomic_around(const struct node *node)
{
    while (node && !entry_has(&node->entry, ENTRY_ATOMIC))
        node = node->parent;
    return node;
}

static bool may_have_taken_effect(const struct node *node)
{
    const struct node *atomic = atomic_around(node);
    return (node->entry.state == STATE_COMPLETED || node->entry.state == STATE_RUNNING) &&
           (!atomic || atomic->entry.state == STATE_COMPLETED ||
            entry_has(&atomic->entry, ENTRY_COMMITTING));
}

static bool stands(const enum fate *fates, const struct node *node)
{
    const struct node *atomic = atomic_around(node);
    return may_have_taken_effect(node) && fates[(atomic ? atomic : node)->number] == FATE_COPIED;
}

static struct trail *trail_of(struct map *trails, const struct node *node)
{
    struct trail *trail = map_get(trails, node->entry.name);
    if (!trail) {
        trail = memory_zeroed(sizeof(*trail));
        map_put(trails, node->entry.name, trail);
    }
    return trail;
}

static void follow_write(struct trail *trail, const enum fate *fates, const struct node *node)
{
    trail->atomic = atomic_around(node);
    if (!may_have_taken_effect(node))
        return;
    trail->overwritten = !stands(fates, node);
    bool has_value = entry_has(&node->entry, ENTRY_VALUE_KEPT) ||
                     (trail->atomic && node->entry.kind == KIND_SET);
    if (!trail->overwritten)
        trail->source = has_value ? node->number : UNKNOWN;
}

/* A read tells the value too, which serves where the write did not record it. */
static void follow_read(struct trail *trail, const struct node *node)
{
    if (trail->overwritten || (trail->atomic && trail->atomic == atomic_around(node)))
        return;
    if (node->entry.state == STATE_COMPLETED)
        trail->source = node->number;
    else if (node->entry.code == ERROR_NOT_FOUND)
        trail->source = REWIND_NOT_SET;
}

/* A label whose earlier value is unknown keeps its last, since no code can read it. */
static void gather(const char *name, void *value, void *context)
{
    const struct trail *trail = value;
    struct gathering *gathering = context;
    struct rewind *rewind = gathering->rewind;
    if (!trail->overwritten)
        return;
    if (trail->source != UNKNOWN &&
        (trail->source != REWIND_AS_ROUND_BEGAN || gathering->round_start_known))
        *APPEND(rewind->values, rewind->value_count) =
            (struct rewind_value){memory_string(name), gathering->labels, trail->source};
    else if (!gathering->labels)
        gathering->unknown = name;
}

bool rerun_values(const struct flow *flow, const enum fate *fates, bool round_start_known,
                  struct rewind *rewind, struct error *error)
{
    struct map variables = {0}, labels = {0};
    rewind->keys = json_object();
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        const struct node *node = flow->journal.records[i];
        enum kind kind = node->entry.kind;
        if (kind == KIND_GET)
            follow_read(trail_of(&variables, node), node);
        else if (kind == KIND_SET || kind == KIND_LABEL)
            follow_write(trail_of(kind == KIND_SET ? &variables : &labels, node), fates, node);
        else if (kind == KIND_UNBIND && stands(fates, node))
            json_object_del(rewind->keys, node->entry.name);
        else if (kind == KIND_BIND && stands(fates, node))
            json_object_set_new(rewind->keys, node->entry.name, json_null());
    }

    struct gathering gathering = {rewind, .round_start_known = round_start_known};
    map_each(&variables, gather, &gathering);
    gathering.labels = gathering.round_start_known = true;
    map_each(&labels, gather, &gathering);
    bool known = !gathering.unknown ||
                 error_set(error, ERROR_CONFLICT,
                           "the variable \"%s\" was changed after that step, and its earlier value "
                           "is not recorded: release 1.0 set it, or the round had already set %zu "
                           "MiB of values. Rerun from another step, or start a new instance",
                           gathering.unknown, LIMIT_KEPT_VALUES_BYTES >> 20);
    map_clear(&variables, free);
    map_clear(&labels, free);
    return known;
}
