#include "tests/simulation/key_lock.h"

#include "common/memory.h"
#include "tests/simulation/rules.h"

#include <inttypes.h>
#include <string.h>

/* The first `slots` requests in the queue hold the lock. */
static int holder_count(const struct world *world)
{
    return world->lock_count < world->program->slots ? world->lock_count : world->program->slots;
}

static void tell(struct world *world, const struct lock_request *request, enum error_code code)
{
    if (request->record)
        stored_post(&world->stored,
                    (struct mail){.kind = MAIL_LOCK,
                                  .sent = world->now,
                                  .record = request->record,
                                  .name = memory_format("%" PRId64, request->attempt),
                                  .code = code});
}

static void add(struct world *world, int64_t record, int64_t attempt)
{
    rules_require(world->lock_count < (int)COUNT_OF(world->lock_queue), 0,
                  "requests for a lock do not pile up");
    struct lock_request *request = &world->lock_queue[world->lock_count++];
    *request = (struct lock_request){.record = record, .attempt = attempt};
    tell(world, request, world->lock_count > world->program->slots ? ERROR_LOCKED : ERROR_NONE);
}

static int find(const struct world *world, int64_t record)
{
    for (int i = 0; i < world->lock_count; i++)
        if (world->lock_queue[i].record == record)
            return i;
    return -1;
}

static void withdraw(struct world *world, int place)
{
    struct lock_request *queue = world->lock_queue;
    int slots = world->program->slots;
    memmove(queue + place, queue + place + 1,
            (size_t)(--world->lock_count - place) * sizeof *queue);
    if (place < slots && world->lock_count >= slots)
        tell(world, &queue[slots - 1], ERROR_NONE);
}

void simulated_lock_act(struct world *world, const struct action *action)
{
    int place = find(world, action->request.record);
    rules_require((place >= 0) == (action->kind == ACTION_UNLOCK), 0,
                  "a scope asks for its lock once, and lets go once");
    if (action->kind == ACTION_LOCK)
        add(world, action->request.record, action->request.attempt);
    else
        withdraw(world, place);
}

void simulated_lock_crowd(struct world *world)
{
    if (world->lock_count < 4)
        add(world, 0, 0);
}

bool simulated_lock_yield(struct world *world)
{
    int place = find(world, 0);
    if (place < 0 || place >= holder_count(world))
        return false;
    withdraw(world, place);
    return true;
}

/* An undo may run long after the scope around its step has completed, so it has none. */
static const struct statement *locked_scope(const struct statement *step)
{
    const struct statement *around = step;
    while (around && !around->locks)
        around = around->parent && around->parent->undo == around ? NULL : around->parent;
    return around;
}

void simulated_lock_check_try(const struct world *world, const struct statement *step)
{
    bool working[PROGRAM_STATEMENTS] = {false};
    int spare = 0;
    for (int i = 0; i < holder_count(world); i++)
        spare += world->lock_queue[i].record != 0;
    for (int i = 0; i < world->run.thread_count; i++) {
        const struct thread *thread = &world->run.threads[i];
        const struct statement *scope = locked_scope(thread->owner);
        if (scope && thread->unanswered && !thread->done && !working[scope->id]) {
            working[scope->id] = true;
            spare--;
        }
    }
    rules_require(spare >= 0 || world->edits, step->id, "a lock has no more holders than slots");
}

void simulated_lock_finish(struct world *world)
{
    for (int i = 0; i < world->lock_count; i++)
        rules_require(!world->lock_queue[i].record || world->edits ||
                          world->standing.status != INSTANCE_COMPLETED,
                      0, "a scope that is over has let go of its lock");
    world->lock_count = 0;
}
