#include "host/flow/locks.h"

#include "common/memory.h"

#include <stdlib.h>

/* A blocked scope waits in the queue of just one of the locks that block it. A release therefore
 * looks only at the scopes that it may have unblocked. */
struct variable_lock {
    bool held;
    struct node_list waiting;
};

void locks_init(struct locks *locks)
{
    TAILQ_INIT(&locks->want_all);
    TAILQ_INIT(&locks->behind_all);
}

void locks_clear(struct locks *locks)
{
    map_clear(&locks->names, free);
    free((void *)locks->restored);
}

static struct variable_lock *lock_of(struct locks *locks, const struct node *scope, size_t index)
{
    const char *name = json_string_value(json_array_get(scope->entry.sync, index));
    struct variable_lock *lock = map_get(&locks->names, name);
    if (!lock) {
        lock = memory_zeroed(sizeof(*lock));
        TAILQ_INIT(&lock->waiting);
        map_put(&locks->names, name, lock);
    }
    return lock;
}

static size_t name_count(const struct node *scope)
{
    return json_array_size(scope->entry.sync);
}

/* The queue that the scope has to wait in, or NULL. */
static struct node_list *blocking_queue(struct locks *locks, const struct node *scope)
{
    bool all = entry_covers_all(&scope->entry);
    if (locks->all_held && (all || name_count(scope) > 0))
        return &locks->behind_all;
    if (all && locks->held > 0)
        return &locks->want_all;
    for (size_t i = 0; i < name_count(scope); i++) {
        struct variable_lock *lock = lock_of(locks, scope, i);
        if (lock->held)
            return &lock->waiting;
    }
    return NULL;
}

static void hold(struct locks *locks, struct node *scope, bool held)
{
    scope->locked = held;
    if (entry_covers_all(&scope->entry))
        locks->all_held = held;
    for (size_t i = 0; i < name_count(scope); i++)
        lock_of(locks, scope, i)->held = held;
    locks->held = held ? locks->held + name_count(scope) : locks->held - name_count(scope);
}

bool locks_take(struct locks *locks, struct node *scope)
{
    scope->queue = blocking_queue(locks, scope);
    if (scope->queue)
        TAILQ_INSERT_TAIL(scope->queue, scope, queue_link);
    else
        hold(locks, scope, true);
    return scope->locked;
}

void locks_stop_waiting(struct node *scope)
{
    if (scope->queue)
        TAILQ_REMOVE(scope->queue, scope, queue_link);
    scope->queue = NULL;
}

static void admit_waiting(struct flow *flow, struct node_list *queue,
                          void (*enter)(struct flow *flow, struct node *scope))
{
    struct node *scope;
    while ((scope = TAILQ_FIRST(queue)) && blocking_queue(&flow->locks, scope) != queue) {
        locks_stop_waiting(scope);
        if (locks_take(&flow->locks, scope))
            enter(flow, scope);
    }
}

void locks_release(struct flow *flow, struct node *scope,
                   void (*enter)(struct flow *flow, struct node *scope))
{
    struct locks *locks = &flow->locks;
    if (!scope->locked)
        return;
    hold(locks, scope, false);
    admit_waiting(flow, &locks->behind_all, enter);
    for (size_t i = 0; i < name_count(scope); i++)
        admit_waiting(flow, &lock_of(locks, scope, i)->waiting, enter);
    admit_waiting(flow, &locks->want_all, enter);
}
