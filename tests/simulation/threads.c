#include "tests/simulation/threads.h"

#include "common/memory.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/rules.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FAILURE_STATUS 3

static void spawn(struct world *world, const struct statement *owner, int64_t handle)
{
    struct run *run = &world->run;
    assert(run->thread_count < (int)COUNT_OF(run->threads));
    run->threads[run->thread_count++] =
        (struct thread){.owner = owner, .at = owner->first, .handle = handle};
}

void threads_start(struct world *world)
{
    spawn(world, &world->program->statements[0], 0);
}

struct thread *threads_pick(struct world *world)
{
    struct thread *picked = NULL;
    int ready = 0;
    for (int i = 0; i < world->run.thread_count; i++) {
        struct thread *thread = &world->run.threads[i];
        if (!thread->done && thread->awaited == 0 && chance_one_in(&world->chance, ++ready))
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
    set_number(header, "retries", statement->retries);
    set_number(header, "backoff", statement->retries ? 20 : 0);
    set_number(header, "every", statement->polls ? 15 : 0);
    set_number(header, "count", statement->count);
    set_number(header, "limit", statement->limit);
    set_number(header, "undo", statement->undo ? statement->id : 0);
    set_flag(header, "once", statement->once);
    set_flag(header, "atomic", statement->atomic);
    set_flag(header, "any", statement->any);
    set_flag(header, "concurrent", statement->parent->verb == VERB_TOGETHER);
    if (statement->sync)
        json_object_set_new(header, "sync", json_pack("[s]", statement->sync));
    if (statement->once)
        json_object_set_new(header, "arguments", json_sprintf("%d", statement->id));
    if (verb == VERB_SEND)
        json_object_set_new(header, "instance", json_string("other"));
    return header;
}

static bool first_time(bool *happened)
{
    bool first = !*happened;
    *happened = true;
    return first;
}

static bool open_operation(struct world *world, struct thread *thread,
                           const struct statement *statement)
{
    char payload[16];
    bool counts = strcmp(statement->name, PROGRAM_COUNTER) == 0;
    snprintf(payload, sizeof(payload), "%d", counts ? thread->counter + 1 : statement->id);
    json_t *header = request_for(statement);
    set_number(header, "handle", thread->handle);
    thread->awaited++;
    world->run.callers[statement->id] = thread;
    world_request(world, statement, header, payload);
    return first_time(&world->facts[statement->id].opened);
}

static bool end_thread(struct world *world, struct thread *thread)
{
    const struct statement *owner = thread->owner;
    struct facts *facts = &world->facts[owner->id];
    char output[16];
    snprintf(output, sizeof(output), "%d", owner->id);
    json_t *header = json_pack("{ss}", "op", owner->parent ? "end" : "finish");
    if (owner->verb == VERB_STEP && !facts->worked && facts->tries <= owner->failures) {
        thread->status = FAILURE_STATUS;
        set_flag(header, "certain", owner->id % 2);
    } else if (owner->verb == VERB_STEP) {
        facts->worked = true;
    }
    set_number(header, "handle", thread->handle);
    set_number(header, "status", thread->status);
    thread->done = true;
    world_request(world, owner->parent ? NULL : owner, header, output);

    struct save *save = &world->run.saves[world->run.save_count - 1];
    save->ends = owner;
    save->status = thread->status;
    return first_time(&facts->ended);
}

bool threads_advance(struct world *world, struct thread *thread)
{
    const struct statement *statement = thread->at;
    if (statement && statement->verb == VERB_THROW && !thread->status)
        thread->status = FAILURE_STATUS;
    if (!statement || thread->status)
        return end_thread(world, thread);

    thread->at = statement->next;
    if (statement->verb != VERB_TOGETHER)
        return open_operation(world, thread, statement);
    bool first = false;
    for (const struct statement *inner = statement->first; inner; inner = inner->next)
        first |= open_operation(world, thread, inner);
    return first;
}

static int64_t number_in(const json_t *header, const char *key)
{
    return json_integer_value(json_object_get(header, key));
}

static void obey(struct world *world, const struct statement *caller, const struct frame *directive)
{
    const char *verb = json_string_value(json_object_get(directive->header, "do"));
    const struct statement *owner = caller;
    if (strcmp(verb, "try") == 0) {
        rules_try(world, caller, json_string_value(json_object_get(directive->header, "key")));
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
    spawn(world, owner, number_in(directive->header, "handle"));
}

void threads_hear(struct world *world, const struct flow_answer *answer)
{
    const struct statement *statement = &world->program->statements[answer->caller - 1];
    if (!answer->last) {
        obey(world, statement, &answer->frame);
        return;
    }
    if (!statement->parent)
        return;

    rules_answer(world, statement, &answer->frame);
    enum error_code code = world->facts[statement->id].code;
    int value = (int)strtol(blob_data(answer->frame.payload), NULL, 10);
    struct thread *thread = world->run.callers[statement->id];
    thread->awaited--;
    if (code && !statement->handled)
        thread->status = FAILURE_STATUS;
    if (strcmp(statement->name, PROGRAM_COUNTER) == 0 && statement->verb == VERB_GET)
        thread->counter = value;
    if (statement->decides && statement->parent->verb != VERB_TOGETHER && value % 2 && thread->at)
        thread->at = thread->at->next;
}
