#include "host/flow/timers.h"

#include "common/clock.h"
#include "common/memory.h"

#include <stdlib.h>

/* The timers form a binary heap, whose root is in slot 1. */

static bool sooner(const struct node *a, const struct node *b)
{
    if (a->due != b->due)
        return a->due < b->due;
    return a->number < b->number;
}

static void place(struct timers *timers, struct node *node, size_t slot)
{
    timers->heap[slot] = node;
    node->timer_slot = slot;
}

static void sift(struct timers *timers, struct node *node, size_t slot)
{
    for (; slot > 1 && sooner(node, timers->heap[slot / 2]); slot /= 2)
        place(timers, timers->heap[slot / 2], slot);
    for (size_t child = 2 * slot; child <= timers->count; child = 2 * slot) {
        if (child < timers->count && sooner(timers->heap[child + 1], timers->heap[child]))
            child++;
        if (!sooner(timers->heap[child], node))
            break;
        place(timers, timers->heap[child], slot);
        slot = child;
    }
    place(timers, node, slot);
}

void timers_set(struct timers *timers, struct node *node)
{
    timers_set_at(timers, node, node->entry.until);
}

void timers_set_at(struct timers *timers, struct node *node, int64_t due)
{
    timers_remove(timers, node);
    if (due == NEVER)
        return;
    node->due = due;
    if (++timers->count >= timers->capacity) {
        timers->capacity = 2 * timers->count + 2;
        timers->heap = memory_resize(timers->heap, timers->capacity * sizeof(struct node *));
    }
    sift(timers, node, timers->count);
}

void timers_remove(struct timers *timers, struct node *node)
{
    size_t slot = node->timer_slot;
    if (!slot)
        return;
    node->timer_slot = 0;
    struct node *last = timers->heap[timers->count--];
    if (last != node)
        sift(timers, last, slot);
}

const struct node *timers_first(const struct timers *timers)
{
    return timers->count ? timers->heap[1] : NULL;
}

int64_t timers_next(const struct timers *timers)
{
    return timers->count ? timers->heap[1]->due : NEVER;
}

struct node *timers_pop(struct timers *timers, int64_t now)
{
    if (!timers->count || timers_next(timers) > now)
        return NULL;
    struct node *node = timers->heap[1];
    timers_remove(timers, node);
    return node;
}

void timers_clear(struct timers *timers)
{
    free(timers->heap);
    *timers = (struct timers){0};
}
