#include "tests/simulation/threads.h"

#include "common/memory.h"
#include "host/flow/body.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/grants.h"
#include "tests/simulation/offers.h"
#include "tests/simulation/rules.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAILURE_STATUS 3

static struct thread *spawn(struct world *world, const struct statement *owner, int64_t handle)
{
    struct run *run = &world->run;
    assert(run->thread_count < (int)COUNT_OF(run->threads));
    run->threads[run->thread_count++] =
        (struct thread){.owner = owner, .at = owner->first, .handle = handle};
    return &run->threads[run->thread_count - 1];
}

void threads_start(struct world *world)
{
    spawn(world, &world->program->statements[0], 0);
}

void threads_strand(struct world *world)
{
    for (int i = 0; i < world->run.thread_count; i++) {
        struct thread *thread = &world->run.threads[i];
        thread->must_rejoin = thread->unanswered;
        thread->done |= !thread->unanswered;
    }
}

bool threads_unanswered(const struct world *world)
{
    for (int i = 0; i < world->run.thread_count; i++)
        if (world->run.threads[i].unanswered)
            return true;
    return false;
}

bool threads_withdrawing(const struct world *world)
{
    for (int i = 0; i < world->run.thread_count; i++)
        if (world->run.threads[i].to_withdraw && !world->run.threads[i].done)
            return true;
    return false;
}

struct thread *threads_pick(struct world *world)
{
    struct thread *picked = NULL;
    int ready = 0;
    for (int i = 0; i < world->run.thread_count; i++) {
        struct thread *thread = &world->run.threads[i];
        bool runs = !thread->done && !thread->hung && (thread->awaited == 0 || thread->to_withdraw);
        if ((runs || thread->must_rejoin) && chance_one_in(&world->chance, ++ready))
            picked = thread;
    }
    return picked;
}

static void set_number(json_t *header, const char *key, int64_t value)
{
    if (value)
        json_object_set_new(header, key, json_integer(value));
}

static void set_flag(json_t *header, const char *key, bool value)
{
    if (value)
        json_object_set_new(header, key, json_true());
}

static json_t *request_for(const struct statement *statement)
{
    enum verb verb = statement->verb;
    json_t *header = json_pack("{ss ss}", "op", program_verb(verb),
                               verb == VERB_CALL ? "type" : "name", statement->name);
    set_number(header,
               verb == VERB_SLEEP  ? "duration"
               : verb == VERB_STEP ? "for"
                                   : "timeout",
               statement->time);
    set_number(header, "id", statement->id);
    set_number(header, "retries", statement->retries);
    set_number(header, "backoff", statement->retries ? 20 : 0);
    set_number(header, "every", statement->polls ? 15 : 0);
    set_number(header, "count", statement->count);
    set_number(header, "limit", statement->limit);
    set_number(header, "undo_limit", statement->undo_limit);
    set_number(header, "undo", statement->undo ? statement->id : 0);
    set_flag(header, "once", statement->once);
    set_flag(header, "cleanup", statement->cleans);
    set_flag(header, "notify", statement->notified);
    set_flag(header, "atomic", statement->atomic);
    set_flag(header, "any", statement->any);
    set_flag(header, "not_starter", program_wants_person(statement));
    set_flag(header, "concurrent", statement->parent->verb == VERB_TOGETHER);
    if (statement->locks)
        json_object_set_new(header, "lock", json_string("key"));
    if (statement->sync)
        json_object_set_new(header, "sync", json_pack("[s]", statement->sync));
    if (statement->once)
        json_object_set_new(header, "arguments", json_sprintf("%d", statement->id));
    if (statement->joins)
        json_object_update_new(header,
                               json_pack("{ss ss}", "op", "join", "instance", statement->name));
    if (statement->either)
        json_object_set_new(header, "others",
                            json_pack("[s]", *statement->name == 'a' ? "b" : "a"));
    if (verb == VERB_UNBIND || verb == VERB_CANCEL_CHILD)
        json_object_set_new(header, verb == VERB_UNBIND ? "key" : "instance",
                            json_sprintf("%d", statement->id));
    set_flag(header, "reject", verb == VERB_REPLY && statement->failures);
    if (verb == VERB_SEND || verb == VERB_ASK)
        json_object_set_new(header, "instance", json_string("other"));
    return header;
}

static bool first_time(bool *happened)
{
    bool first = !*happened;
    *happened = true;
    return first;
}

static int64_t number_in(const json_t *header, const char *key)
{
    return json_integer_value(json_object_get(header, key));
}

static void begin_try(struct world *world, const struct statement *step, const json_t *directive)
{
    struct thread *thread = spawn(world, step, number_in(directive, "handle"));
    thread->unanswered = true;
    thread->attempt = number_in(directive, "attempt");
    thread->began = number_in(directive, "now");
    snprintf(thread->place, sizeof(thread->place), "%s",
             json_string_value(json_object_get(directive, "place")));
    snprintf(thread->key, sizeof(thread->key), "%s",
             json_string_value(json_object_get(directive, "key")));
    rules_try(world, step, thread->key, thread->attempt);
}

static bool open_operation(struct world *world, struct thread *thread,
                           const struct statement *statement)
{
    char payload[16];
    bool counts = strcmp(statement->name, PROGRAM_COUNTER) == 0;
    snprintf(payload, sizeof(payload), "%d", counts ? thread->counter + 1 : statement->id);
    json_t *header = request_for(statement);
    set_number(header, "handle", thread->handle);
    if (statement->names_question)
        set_number(header, "question", world->facts[statement->receive->id].question);
    thread->awaited++;
    world->run.callers[statement->id] = thread;
    struct flow_answer taken = {.caller = (uint64_t)statement->id + 1, .last = true};
    if (offers_take(world, thread, header, &taken.frame)) {
        world_hear(world, &taken);
        frame_clear(&taken.frame);
        json_decref(header);
    } else {
        offers_close(world, thread);
        thread->grant = statement->verb == VERB_STEP ? thread->grant : NULL;
        json_t *granted = grants_take(world, thread, header);
        if (granted)
            begin_try(world, statement, granted);
        json_decref(granted);
        world_request(world, statement, header, payload);
    }
    return first_time(&world->facts[statement->id].opened);
}

static void send_end(struct world *world, const struct thread *thread)
{
    const struct statement *owner = thread->owner;
    char output[16];
    snprintf(output, sizeof(output), "%d", owner->id);
    json_t *header = json_pack("{ss}", "op", owner->parent ? "end" : "finish");
    set_flag(header, "certain", owner->verb == VERB_STEP && owner->id % 2);
    set_number(header, "handle", thread->handle);
    set_number(header, "status", thread->status);
    world_request(world, owner->parent ? NULL : owner, header, output);

    struct save *save = &world->run.saves[world->run.save_count - 1];
    save->ends = owner;
    save->status = thread->status;
    save->cleaned = thread->cleaning;
}

/* Nothing that a flow sends says which record a scope has, so this looks inside it. */
static int64_t unended_record(const struct world *world, const struct thread *thread)
{
    const struct body *body = body_find(world->run.flow, thread->handle);
    return body && !entry_ended(&body->node->entry) ? body->node->number : 0;
}

static bool end_thread(struct world *world, struct thread *thread)
{
    const struct statement *owner = thread->owner;
    struct facts *facts = &world->facts[owner->id];
    offers_close(world, thread);
    if (!owner->parent && world->continues && !thread->status) {
        thread->continuing = true;
        thread->awaited++;
        world_request(world, owner, json_pack("{ss}", "op", "continue"), "");
        return chance_one_in(&world->chance, 4);
    }
    if (thread->cleaning) {
        thread->status = facts->cleanups == 1 && owner->id % 5 == 0 ? FAILURE_STATUS : 0;
    } else if (owner->verb == VERB_STEP) {
        facts->worked |= !thread->stopped && facts->tries > owner->failures;
        thread->status = facts->worked ? 0 : FAILURE_STATUS;
    }
    if (owner->verb == VERB_SCOPE)
        facts->record = unended_record(world, thread) ?: facts->record;
    thread->done = true;
    send_end(world, thread);
    return first_time(&facts->ended);
}

static void rejoin(struct world *world, struct thread *thread)
{
    json_t *header = request_for(thread->owner);
    json_object_set_new(header, "rejoin",
                        json_pack("{sI sI sI ss ss}", "handle", (json_int_t)thread->handle,
                                  "attempt", (json_int_t)thread->attempt, "now",
                                  (json_int_t)thread->began, "place", thread->place, "key",
                                  thread->key));
    thread->must_rejoin = false;
    world_request(world, thread->owner, header, "");
    if (thread->done)
        send_end(world, thread);
}

static bool withdraw(struct world *world, struct thread *thread)
{
    int id = thread->to_withdraw->id;
    json_t *header = json_pack("{ss si}", "op", "withdraw", "request", id);
    set_number(header, "handle", thread->handle);
    thread->to_withdraw = NULL;
    bool first = first_time(&world->facts[id].withdrawn);
    world_request(world, NULL, header, "");
    return first;
}

bool threads_advance(struct world *world, struct thread *thread)
{
    const struct statement *statement = thread->at;
    if (thread->must_rejoin) {
        rejoin(world, thread);
        return chance_one_in(&world->chance, 4);
    }
    if (thread->to_withdraw)
        return withdraw(world, thread);
    if (statement && statement->verb == VERB_THROW && !thread->status)
        thread->status = FAILURE_STATUS;
    if (!statement || thread->status)
        return end_thread(world, thread);

    thread->at = statement->next;
    thread->overlaps = statement->verb == VERB_TOGETHER;
    if (!thread->overlaps)
        return open_operation(world, thread, statement);
    bool first = false;
    for (const struct statement *inner = statement->first; inner; inner = inner->next)
        first |= open_operation(world, thread, inner);
    return first;
}

static struct thread *unanswered_try(struct world *world, const struct statement *step)
{
    for (int i = 0; i < world->run.thread_count; i++)
        if (world->run.threads[i].owner == step && world->run.threads[i].unanswered)
            return &world->run.threads[i];
    return NULL;
}

static void hear_stop(struct world *world, struct thread *thread)
{
    if (!thread || thread->done || thread->stopped)
        return;
    thread->stopped = true;
    /* A withdrawal alone kills no worker, so a try that never ended would be waited for. */
    thread->hung = !world->facts[thread->owner->id].withdrawn && chance_one_in(&world->chance, 4);
    world->facts[thread->owner->id].hung |= thread->hung;
    world->tally->stops++;
}

static void obey(struct world *world, const struct statement *caller, const struct frame *directive)
{
    const char *verb = json_string_value(json_object_get(directive->header, "do"));
    const struct statement *owner = caller;
    if (strcmp(verb, "try") == 0) {
        begin_try(world, caller, directive->header);
        return;
    }
    if (strcmp(verb, "cleanup") == 0) {
        rules_cleanup(world, caller);
    } else if (strcmp(verb, "branch") == 0) {
        owner = caller->first;
        while (owner->index != number_in(directive->header, "index"))
            owner = owner->next;
    } else if (strcmp(verb, "undo") == 0) {
        const struct statement *done =
            &world->program->statements[number_in(directive->header, "undo")];
        rules_undo(world, caller, done, directive->payload);
        owner = done->undo;
    }
    spawn(world, owner, number_in(directive->header, "handle"))->cleaning =
        owner->verb == VERB_STEP;
}

void threads_hear(struct world *world, const struct flow_answer *answer)
{
    const struct statement *statement = &world->program->statements[answer->caller - 1];
    struct thread *tried = unanswered_try(world, statement);
    const char *verb = json_string_value(json_object_get(answer->frame.header, "do"));
    if (verb && strcmp(verb, "interrupt") == 0) {
        if (json_object_get(answer->frame.header, "stop"))
            hear_stop(world, tried);
        return;
    }
    if (tried)
        tried->unanswered = false;
    if (world->run.stranded) {
        rules_handed_in(world, tried, answer);
        return;
    }
    if (!answer->last) {
        obey(world, statement, &answer->frame);
        return;
    }
    if (!statement->parent) {
        /* A `continue` is answered only if it fails. */
        struct thread *top = &world->run.threads[0];
        if (top->continuing) {
            top->continuing = false;
            top->awaited--;
            top->status = FAILURE_STATUS;
        }
        return;
    }

    rules_answer(world, statement, &answer->frame);
    enum error_code code = world->facts[statement->id].code;
    int value = (int)strtol(blob_data(answer->frame.payload), NULL, 10);
    struct thread *thread = world->run.callers[statement->id];
    thread->awaited--;
    const struct statement *around = statement->parent;
    if (around->withdraws && thread->awaited && !thread->to_withdraw)
        thread->to_withdraw = statement == around->first ? statement->next : around->first;
    if (code && !statement->handled && !json_object_get(answer->frame.header, "withdrawn"))
        thread->status = FAILURE_STATUS;
    if (strcmp(statement->name, PROGRAM_COUNTER) == 0 && statement->verb == VERB_GET)
        thread->counter = value;
    if (statement->decides && statement->parent->verb != VERB_TOGETHER && value % 2 && thread->at)
        thread->at = thread->at->next;
}

bool threads_about_to_end(const struct thread *thread)
{
    return thread->owner->verb != VERB_STEP && !thread->to_withdraw &&
           (!thread->at || thread->status || thread->at->verb == VERB_THROW);
}
