#include "tests/simulation/world.h"

#include "common/clock.h"
#include "common/memory.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/copy.h"
#include "tests/simulation/grants.h"
#include "tests/simulation/lookup.h"
#include "tests/simulation/messages.h"
#include "tests/simulation/offers.h"
#include "tests/simulation/outside.h"
#include "tests/simulation/rules.h"
#include "tests/simulation/threads.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define START_TIME 1000000
#define KILL_GRACE 50
#define MOST_EVENTS 200000

/* A flow holds everything, nothing, or about one message. */
static const size_t spares[] = {0, 1, 400};

static bool one_in(struct world *world, int count)
{
    return chance_one_in(&world->chance, count);
}

/* It is 1 after a cancel, and 2 after a `cancel --now`. */
static int cancel_rank(const struct world *world)
{
    return world->stored.instance.cancelled + world->stored.instance.cancelled_now;
}

static void trace(const struct world *world, const char *event, uint64_t caller,
                  const struct frame *frame)
{
    if (!world->trace)
        return;
    char *header = frame ? json_dumps(frame->header, JSON_COMPACT) : NULL;
    printf("%6" PRId64 " %s", world->now - START_TIME, event);
    if (frame)
        printf(" %d %s %s", (int)caller - 1, header, blob_data(frame->payload));
    putchar('\n');
    free(header);
}

void world_hear(struct world *world, const struct flow_answer *answer)
{
    struct run *run = &world->run;
    struct flow_answer own = {answer->caller, offers_strip(&answer->frame), answer->last};
    trace(world, "<-", answer->caller, &answer->frame);
    rules_order(world, &own);
    threads_hear(world, &own);
    frame_clear(&own.frame);
    struct thread *woken =
        answer->last ? run->callers[answer->caller - 1] : &run->threads[run->thread_count - 1];
    offers_keep(world, woken, &answer->frame);
    grants_keep(world, woken, &answer->frame);
}

static void hear(struct world *world, const struct flow_decisions *decisions)
{
    for (size_t i = 0; i < decisions->answer_count; i++) {
        grants_add(world, &decisions->answers[i]);
        world_hear(world, &decisions->answers[i]);
    }
}

static void release(struct world *world)
{
    struct flow_decisions released;
    flow_release(world->run.flow, world->run.heard, world->now, &released);
    hear(world, &released);
    flow_decisions_clear(&released);
}

static void take(struct world *world)
{
    struct run *run = &world->run;
    flow_take(run->flow, &APPEND(run->saves, run->save_count)->decisions);
    lookup_ask(world);
    release(world);
}

void world_request(struct world *world, const struct statement *caller, json_t *header,
                   const char *payload)
{
    struct frame request = {header, blob_copy(payload, strlen(payload))};
    uint64_t number = caller ? (uint64_t)caller->id + 1 : 0;
    trace(world, "->", number, &request);
    flow_request(world->run.flow, number, &request, world->now);
    frame_clear(&request);
    take(world);
    world->tally->requests++;
}

static bool saves_pending(const struct world *world)
{
    return world->run.committed < world->run.save_count;
}

static void commit(struct world *world, bool heard)
{
    struct save *save = &world->run.saves[world->run.committed++];
    const struct changes *changes = &save->decisions.changes;
    stored_apply(&world->stored, changes);
    for (size_t i = 0; i < changes->record_count && world->trace; i++)
        printf("       record %" PRId64 " %s\n", changes->records[i].number,
               blob_data(changes->records[i].entry));
    messages_committed(world, changes);
    for (size_t i = 0; i < changes->action_list_count; i++)
        outside_carry_out(world, &changes->action_lists[i]);
    rules_committed(world, save);
    lookup_read(world);
    if (!heard)
        return;
    hear(world, &save->decisions);
    world->run.heard = save->decisions.number;
    release(world);
}

static void drop_flow(struct world *world)
{
    struct run *run = &world->run;
    for (size_t i = 0; i < run->save_count; i++)
        flow_decisions_clear(&run->saves[i].decisions);
    free(run->saves);
    lookup_clear(&run->lookup);
    offers_clear(run);
    json_decref(run->grants);
    flow_free(run->flow);
    memset(run, 0, offsetof(struct run, threads));
}

static void drop_run(struct world *world)
{
    struct run *run = &world->run;
    drop_flow(world);
    run->thread_count = 0;
    memset(run->undone_by, 0, sizeof(run->undone_by));
}

static void load(struct world *world, bool stranded)
{
    trace(world, stranded ? "restart" : "load", 0, NULL);
    struct error error;
    bool little = one_in(world, 2);
    struct instance instance =
        little ? stored_load_little(&world->stored, (size_t)chance_below(&world->chance, 3))
               : stored_load(&world->stored);
    struct flow_options options = {.suspend_on_error = world->program->suspend_on_error,
                                   .ordered = true,
                                   .offers = !stranded && !one_in(world, 4),
                                   .forecast = stranded ? NULL : world->forecast,
                                   .stranded = stranded,
                                   .spare_bytes =
                                       spares[chance_below(&world->chance, COUNT_OF(spares))],
                                   .kill_grace = KILL_GRACE,
                                   .seed = world->chance};
    world->run.seen = world->stored.last_item;
    world->run.cancel_seen = cancel_rank(world);
    world->run.stranded = stranded;
    world->run.flow = flow_load(&instance, &options, world->now, &error);
    rules_require(world->run.flow, 0, "a journal can be read back");
    struct frame push = {json_object(), NULL};
    flow_offer(world->run.flow, &push);
    grants_add(world, &(struct flow_answer){.frame = push});
    take(world);
    if (stranded) {
        threads_strand(world);
    } else {
        threads_start(world);
        offers_keep(world, &world->run.threads[0], &push);
        grants_keep(world, &world->run.threads[0], &push);
    }
    frame_clear(&push);
}

/* The host dies with some saves committed, and the worker has heard the answers of only the first
 * of those. */
static void commit_some(struct world *world)
{
    for (bool heard = true; saves_pending(world) && !one_in(world, 3);) {
        heard = heard && !one_in(world, 3);
        commit(world, heard);
    }
}

static void restart(struct world *world)
{
    commit_some(world);
    drop_flow(world);
    world->now += chance_below(&world->chance, 20);
    world->tally->restarts++;
    load(world, true);
}

static void crash(struct world *world)
{
    commit_some(world);
    trace(world, "crash", 0, NULL);
    drop_run(world);
    world->stored.instance.crashed = true;
    world->now += chance_below(&world->chance, 20);
    world->tally->crashes++;
}

static void inject_fault(struct world *world)
{
    if (one_in(world, 3)) {
        restart(world);
    } else if (!world->run.stranded && one_in(world, 3)) {
        trace(world, "drain", 0, NULL);
        world->run.draining = true;
        flow_drain(world->run.flow);
    } else {
        crash(world);
    }
}

static bool wakes(const struct world *world, const struct mail *item)
{
    const json_t *names = world->standing.waiting_for;
    for (size_t i = 0; i < json_array_size(names) && item->kind == MAIL_MESSAGE; i++)
        if (strcmp(json_string_value(json_array_get(names, i)), item->name) == 0)
            return true;
    return item->kind != MAIL_MESSAGE;
}

/* An idle instance is loaded again only for what it said that it waits for. */
static bool runnable(const struct world *world, int64_t seen, int cancel_seen)
{
    for (const struct mail *item; (item = stored_item_after(&world->stored, seen));
         seen = item->number)
        if (wakes(world, item))
            return true;
    return world->standing.next_timer <= world->now || cancel_rank(world) != cancel_seen;
}

static void unload(struct world *world)
{
    while (saves_pending(world))
        commit(world, false);
    struct standing *standing = &world->standing;
    standing_clear(standing);
    flow_standing(world->run.flow, standing);
    trace(world, instance_status_name(standing->status), 0, NULL);
    if (world->trace && standing->reason)
        puts(standing->reason);
    rules_require(!strstr(standing->reason ?: "", "not offered"), 0, "an offer can be taken");
    rules_require(!strstr(standing->reason ?: "", "not granted"), 0, "a grant can be taken");
    /* The worker of an overdue try is killed, and its other tries with it. */
    world->stored.instance.crashed |= flow_overdue(world->run.flow);
    world->tally->overdue += flow_overdue(world->run.flow);
    int64_t seen = world->run.seen;
    int cancel_seen = world->run.cancel_seen;
    drop_run(world);

    if (standing->starts_over) {
        standing->status = INSTANCE_COMPLETED; /* The rules judge each round by itself. */
    } else if (standing->status == INSTANCE_SUSPENDED) {
        outside_operate(world);
    } else if (standing->status == INSTANCE_IDLE) {
        world->stored.instance.crashed = false;
        while (!runnable(world, seen, cancel_seen))
            rules_require(outside_oblige(world, standing), 0, "an idle instance can be woken");
    } else if (cancel_rank(world) != cancel_seen) {
        standing->status = INSTANCE_EXECUTING;
    }
    outside_finished(world);
    world->tally->unloads += !instance_status_finished(standing->status);
}

static bool pass_on_signal(struct world *world)
{
    struct run *run = &world->run;
    const struct mail *next = stored_item_after(&world->stored, run->seen);
    if (next) {
        struct mail item = mail_copy(next);
        run->seen = item.number;
        flow_deliver(run->flow, &item, world->now);
    } else if (cancel_rank(world) != run->cancel_seen) {
        run->cancel_seen = cancel_rank(world);
        (run->cancel_seen > 1 ? flow_cancel_now : flow_cancel)(run->flow, world->now);
    } else if (flow_next_timer(run->flow) <= world->now) {
        flow_tick(run->flow, world->now);
    } else {
        return false;
    }
    take(world);
    return true;
}

/* Nothing is left to happen by itself. */
static void wait_loaded(struct world *world)
{
    struct standing standing;
    flow_standing(world->run.flow, &standing);
    standing.next_timer = flow_next_timer(world->run.flow);
    bool waits = standing.status == INSTANCE_IDLE || standing.next_timer != NEVER;
    rules_require(waits && outside_oblige(world, &standing), 0, "nothing hangs");
    standing_clear(&standing);
}

/* Tries are over in a few events, so what may befall one needs a chance of its own. Returns whether
 * anything did. */
static bool disturb_try(struct world *world)
{
    struct instance *instance = &world->stored.instance;
    bool stopping =
        instance->cancelled_now || (instance->deadline && instance->deadline <= world->now);
    int pick = chance_below(&world->chance, 60);
    if (pick < 3) {
        restart(world);
    } else if (pick < 7 && !stopping) {
        world->now += chance_below(&world->chance, 700);
        pass_on_signal(world);
    } else if (pick == 7) {
        outside_cancel(world, true);
        pass_on_signal(world);
    }
    return pick <= 7;
}

static void happen(struct world *world)
{
    struct run *run = &world->run;
    bool idle = flow_status(run->flow) == INSTANCE_IDLE && !threads_withdrawing(world);
    bool drained = run->draining && !flow_step_running(run->flow) && !flow_code_running(run->flow);
    rules_require(!run->stranded || flow_status(run->flow) == INSTANCE_EXECUTING, 0,
                  "a stranded run is executing");
    if (flow_over(run->flow) || flow_overdue(run->flow) || drained ||
        (run->stranded && !threads_unanswered(world)) ||
        (idle && (world->faults_everywhere || one_in(world, 8)))) {
        unload(world);
        return;
    }
    if (one_in(world, 4))
        world->now += chance_below(&world->chance, 8);
    if (one_in(world, world->faults_everywhere ? 40 : 10))
        outside_stir(world);
    if (threads_unanswered(world) && disturb_try(world))
        return;
    if (one_in(world, 2) && pass_on_signal(world))
        return;

    struct thread *thread = threads_pick(world);
    rules_require(!idle || !thread, 0, "an instance with code to run is not idle");
    /* The rules take the next save for that of an `end`, so no `end` may be parked. */
    if (thread && flow_waits_for_store(run->flow) && threads_about_to_end(thread))
        thread = NULL;
    if ((!thread || one_in(world, 3)) && lookup_answer(world)) {
        take(world);
    } else if (saves_pending(world) && (!thread || one_in(world, 2))) {
        commit(world, true);
    } else if (thread) {
        bool first_time = threads_advance(world, thread);
        if (first_time && (world->faults_everywhere || one_in(world, 25)))
            inject_fault(world);
    } else if (!pass_on_signal(world)) {
        wait_loaded(world);
    }
}

static void clear(struct world *world)
{
    for (int i = 0; i < world->program->count; i++) {
        free(world->facts[i].answer);
        free(world->facts[i].key);
        free(world->facts[i].dedupe);
    }
    for (size_t i = 0; i < world->child_count; i++)
        free(world->children[i].id);
    free(world->children);
    standing_clear(&world->standing);
    instance_clear(&world->stored.instance);
}

static void run_to_end(struct world *world)
{
    if (world->program->timeout)
        world->stored.instance.deadline = world->now + world->program->timeout;
    for (int events = 0; !instance_status_finished(world->standing.status); events++) {
        rules_require(events < MOST_EVENTS, 0, "every program ends");
        if (world->run.flow) {
            happen(world);
        } else {
            outside_deploy(world);
            load(world, false);
        }
    }
    rules_finished(world);
    world->tally->completed += world->standing.status == INSTANCE_COMPLETED;
    world->tally->failed += world->standing.status == INSTANCE_FAILED;
    world->tally->cancelled += world->standing.status == INSTANCE_CANCELLED;
}

/* Makes the world that of the round after a `continue`. Its variables begin anew. */
static void start_over(struct world *world)
{
    struct world next = {.program = world->program,
                         .forecast = world->forecast,
                         .chance = world->chance,
                         .faults_everywhere = world->faults_everywhere,
                         .trace = world->trace,
                         .now = world->now,
                         .tally = world->tally};
    stored_init(&next.stored);
    messages_carry_over(world, &next);
    clear(world);
    *world = next;
    world->tally->continues++;
}

void world_execute(struct world *world)
{
    world->now = START_TIME;
    stored_init(&world->stored);
    world->continues = world->program->continues && !world->edits;
    run_to_end(world);
    if (world->standing.starts_over) {
        start_over(world);
        run_to_end(world);
    }
    struct world copy;
    if (!world->edits && copy_prepare(world, &copy)) {
        world->tally->reruns++;
        run_to_end(&copy);
        clear(&copy);
    }
    clear(world);
}
