#include "tests/simulation/outside.h"

#include "common/clock.h"
#include "common/memory.h"
#include "tests/simulation/chance.h"
#include "tests/simulation/key_lock.h"
#include "tests/simulation/messages.h"
#include "tests/simulation/rules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RETRIES_BEFORE_CANCEL 3

static void post(struct world *world, struct mail item, int number)
{
    char text[16];
    item.sent = world->now;
    item.data = blob_copy(text, (size_t)snprintf(text, sizeof(text), "%d", number));
    if (world->trace)
        printf("inbox item of kind %d: %s %d\n", item.kind, item.name ? item.name : "", number);
    stored_post(&world->stored, item);
}

/* An action has the number of its statement as its payload, or else as its name. */
static const struct statement *origin(const struct world *world, const struct action *action)
{
    const char *number = action->kind == ACTION_SEND    ? blob_data(action->send.data)
                         : action->kind == ACTION_EMIT  ? blob_data(action->emit.data)
                         : action->kind == ACTION_REPLY ? blob_data(action->reply.data)
                         : action->kind == ACTION_CALL  ? blob_data(action->start.input)
                                                        : action->name;
    return &world->program->statements[strtol(number, NULL, 10)];
}

static bool is_refused(const struct world *world, const struct action *action)
{
    bool may_be = action->kind == ACTION_SEND || action->kind == ACTION_UNBIND ||
                  action->kind == ACTION_CANCEL_CHILD;
    return may_be && origin(world, action)->failures > 0;
}

/* Takes the id of the child. */
static void tell_outcome(struct world *world, const struct child *child)
{
    struct mail outcome = {.kind = MAIL_OUTCOME, .name = child->id, .record = child->record};
    outcome.code = child->fails ? ERROR_FAILED : ERROR_NONE;
    outcome.sender = child->fails && !child->ask ? memory_string("failed") : NULL;
    if (child->ask)
        world->facts[child->ask->id].rejected = child->fails;
    post(world, outcome, child->ask ? child->ask->id : 0);
}

static void put_question(struct world *world, const struct action *action, int64_t record)
{
    const struct statement *ask = origin(world, action);
    struct facts *facts = &world->facts[ask->id];
    bool same = facts->dedupe && strcmp(facts->dedupe, action->send.dedupe) == 0;
    rules_require(world->edited || !facts->dedupe || same || facts->rejected, ask->id,
                  "a question is put anew only after a rejection");
    rules_require(world->edited || !facts->dedupe || world->retried, ask->id,
                  "a question is sent once, unless an operator retries it");
    free(facts->dedupe);
    facts->dedupe = memory_string(action->send.dedupe);
    facts->rejected &= same;
    world->tally->asks++;
    for (size_t i = 0; i < world->child_count; i++)
        if (same && world->children[i].record == record)
            return;
    struct child asked = {memory_string(action->send.id), record, ask->failures > 0, ask};
    /* The store repeats a reply that it has in the very transaction that asks for it again. */
    if (same)
        tell_outcome(world, &asked);
    else
        *APPEND(world->children, world->child_count) = asked;
}

void outside_carry_out(struct world *world, const struct action_list *list)
{
    const struct action *first = &list->actions[0];
    if (first->kind == ACTION_CANCEL || first->kind == ACTION_LEAVE)
        return;
    if (first->kind == ACTION_LOCK || first->kind == ACTION_UNLOCK) {
        simulated_lock_act(world, first);
        return;
    }
    if (first->kind == ACTION_JOIN) {
        *APPEND(world->children, world->child_count) =
            (struct child){memory_string(first->name), list->record, false, NULL};
        return;
    }
    if (first->kind == ACTION_CALL) {
        *APPEND(world->children, world->child_count) = (struct child){
            memory_string(first->start.id), list->record, origin(world, first)->failures > 0, NULL};
        return;
    }
    if (first->kind == ACTION_SEND && first->send.asks) {
        put_question(world, first, list->record);
        return;
    }

    bool refused = false;
    for (size_t i = 0; i < list->action_count; i++)
        refused |= is_refused(world, &list->actions[i]);
    for (size_t i = 0; i < list->action_count && !refused; i++) {
        const struct action *action = &list->actions[i];
        if (action->kind == ACTION_SET)
            stored_set(&world->stored, &action->variable);
        else
            world->facts[origin(world, action)->id].action_lists++;
        if (action->kind == ACTION_REPLY)
            messages_reply(world, origin(world, action), &action->reply);
    }
    if (!list->record)
        return;
    struct mail outcome = {.kind = MAIL_OUTCOME, .record = list->record};
    outcome.code = refused ? ERROR_CONFLICT : ERROR_NONE;
    post(world, outcome, 0);
}

static void end_child(struct world *world)
{
    struct child *child = &world->children[chance_below(&world->chance, (int)world->child_count)];
    tell_outcome(world, child);
    *child = world->children[--world->child_count];
}

void outside_cancel(struct world *world, bool now)
{
    if (world->trace)
        puts(now ? "cancel --now" : "cancel");
    world->stored.instance.cancelled = true;
    world->stored.instance.cancelled_now |= now;
}

void outside_stir(struct world *world)
{
    int pick = chance_below(&world->chance, 40);
    if (pick == 0 || pick == 14)
        outside_cancel(world, pick == 14);
    else if (pick == 1)
        post(world, (struct mail){.kind = MAIL_WAKE}, 0);
    else if (pick < 14 && world->messages < 8)
        messages_send(world, pick % 2 ? "a" : "b");
    else if (pick < 22)
        simulated_lock_crowd(world);
    else if (pick < 26)
        simulated_lock_yield(world);
    else if (pick > 30 && world->child_count > 0)
        end_child(world);
}

bool outside_oblige(struct world *world, const struct standing *standing)
{
    bool timed = standing->next_timer != NEVER;
    bool item_first = !timed || chance_one_in(&world->chance, 2);
    const char *name = NULL;
    for (size_t i = 0; i < json_array_size(standing->waiting_for); i++)
        if (!name || chance_one_in(&world->chance, 2))
            name = json_string_value(json_array_get(standing->waiting_for, i));

    if (item_first && simulated_lock_yield(world))
        return true;
    if (!timed && !name && world->child_count == 0)
        return false;
    if (item_first && name)
        messages_send(world, name);
    else if (item_first && world->child_count > 0)
        end_child(world);
    else if (timed && standing->next_timer > world->now)
        world->now = standing->next_timer;
    return true;
}

/* Finds the oldest step in doubt, or with `number` the newest and its record's number. A once
 * step's `arguments` are the number of its statement. */
static const struct statement *find_in_doubt(const struct world *world, int64_t *number)
{
    const struct instance *instance = &world->stored.instance;
    for (size_t i = 0; i < instance->record_count; i++) {
        const struct record *record =
            &instance->records[number ? instance->record_count - 1 - i : i];
        json_t *entry = json_loads(blob_data(record->entry), 0, NULL);
        long id = -1;
        if (strstr(blob_data(record->entry), RECORD_IN_DOUBT))
            id = strtol(json_string_value(json_object_get(entry, "a")), NULL, 10);
        json_decref(entry);
        if (id >= 0 && number)
            *number = record->number;
        if (id >= 0)
            return &world->program->statements[id];
    }
    return NULL;
}

static void resolve(struct world *world)
{
    int64_t number = 0;
    bool named = world->stored.instance.record_count % 2;
    const struct statement *step = find_in_doubt(world, named ? &number : NULL);
    rules_require(step, 0, "an instance in doubt has a step in doubt");
    bool worked = world->facts[step->id].worked;
    post(world,
         (struct mail){.kind = worked ? MAIL_RESOLVE_DONE : MAIL_RESOLVE_AGAIN, .record = number},
         step->id);
    rules_resolved(world, step);
}

void outside_deploy(struct world *world)
{
    if (world->edits && world->stored.instance.record_count > 0 &&
        chance_one_in(&world->chance, 2) && edits_make(world->edits)) {
        world->edited = true;
        world->tally->edits++;
    }
}

/* The operator uses force only when nothing else is left, since the rules end there. */
static void settle_changes(struct world *world)
{
    bool needs_force = world->standing.needs_force;
    if ((needs_force || chance_one_in(&world->chance, 4)) && edits_take_back(world->edits))
        return;
    world->forced |= needs_force;
    world->tally->forced += needs_force;
    world->tally->accepted += !needs_force;
    post(world, (struct mail){.kind = needs_force ? MAIL_FORCE_CHANGES : MAIL_ACCEPT_CHANGES}, 0);
}

void outside_operate(struct world *world)
{
    enum suspension suspension = world->standing.suspension;
    world->tally->suspensions++;
    rules_require(suspension != SUSPENSION_CHANGED_CODE || (world->edits && world->edited), 0,
                  "the same code fits its journal");
    if (suspension == SUSPENSION_CHANGED_CODE) {
        settle_changes(world);
    } else if (suspension == SUSPENSION_IN_DOUBT) {
        resolve(world);
    } else if (suspension == SUSPENSION_ERROR && world->retries++ >= RETRIES_BEFORE_CANCEL) {
        outside_cancel(world, false);
    } else {
        post(world, (struct mail){.kind = MAIL_RETRY}, 0);
        rules_retried(world);
    }
}

void outside_finished(struct world *world)
{
    struct standing *standing = &world->standing;
    if (instance_status_finished(standing->status))
        simulated_lock_finish(world);
    if (standing->status != INSTANCE_FAILED ||
        strcmp(standing->reason, "the instance timed out") != 0)
        return;
    rules_require(!world->revived, 0, "a retry takes back all that the deadline did");
    rules_require(world->program->timeout && world->stored.instance.deadline <= world->now, 0,
                  "an instance times out only past its deadline");
    world->tally->timeouts++;
    if (standing->undone)
        return;
    world->revived = true;
    world->retries++;
    world->stored.instance.deadline = 0;
    standing->status = INSTANCE_EXECUTING;
    post(world, (struct mail){.kind = MAIL_REVIVE}, 0);
    rules_retried(world);
}
