#include "tests/simulation/rules.h"

#include "common/memory.h"
#include "host/flow/model.h"
#include "tests/simulation/key_lock.h"
#include "tests/simulation/messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void rules_require(bool holds, int statement, const char *rule)
{
    if (holds)
        return;
    printf("broken at statement %d: %s\n", statement, rule);
    fflush(stdout);
    abort();
}

/* Most rules take a statement for one record, which it no longer is after an edit. */
static void unless_edited(const struct world *world, bool holds, int statement, const char *rule)
{
    rules_require(holds || world->edited, statement, rule);
}

static int number_of(const struct blob *blob)
{
    return (int)strtol(blob_data(blob), NULL, 10);
}

static bool inside(const struct statement *statement, const struct statement *around)
{
    return statement && (statement == around || inside(statement->parent, around));
}

/* Whether the step has moved out of a branch that waits for concurrent operations. Such a branch
 * may yet ask for it, so the guard cannot know. docs/changing.md names this limit. */
static bool left_overlapping_branch(const struct world *world, const struct statement *step)
{
    const struct statement *from = world->facts[step->id].tried_in;
    for (int i = 0; i < world->run.thread_count; i++) {
        const struct thread *thread = &world->run.threads[i];
        if (thread->overlaps && thread->awaited && !inside(step, thread->owner) &&
            (inside(from, thread->owner) || inside(thread->owner, from)))
            return true;
    }
    return false;
}

/* Whether once steps have waited as long as they may for a replay that a lock still holds up.
 * docs/changing.md names this limit too. */
static bool outwaited_lock(const struct world *world)
{
    const struct flow *flow = world->run.flow;
    const struct node *scope;
    TAILQ_FOREACH (scope, &flow->key_locks.waiting, queue_link)
        if (entry_has(&scope->entry, ENTRY_BEGUN))
            return flow->catch_up.until && world->now >= flow->catch_up.until;
    return false;
}

void rules_try(struct world *world, const struct statement *step, const char *key, int64_t attempt)
{
    struct facts *facts = &world->facts[step->id];
    simulated_lock_check_try(world, step);
    rules_require(!facts->copied, step->id, "a copied step never runs again");
    /* A renamed step runs again, and each of the two has an undo of its own. */
    bool may_repeat =
        world->forced ||
        (world->edited && (program_in_undo(step) || facts->tried_in_undo ||
                           left_overlapping_branch(world, step) || outwaited_lock(world)));
    rules_require(!step->once || !facts->worked || may_repeat, step->id,
                  "a once step repeats only by force");
    unless_edited(world, !facts->completion, step->id, "a recorded step never runs again");
    unless_edited(world, !facts->answer, step->id,
                  "a step that has been answered never runs again");
    unless_edited(world, !step->once || !facts->unrecorded, step->id,
                  "a once step runs at most once");
    unless_edited(world, attempt > facts->handed_in, step->id, "a handed-in try never runs again");
    unless_edited(world, !facts->unclean, step->id, "a cleanup comes before the next try");
    for (int i = 0; i < world->program->count; i++) {
        const char *other = world->facts[i].key;
        unless_edited(world, !other || (strcmp(other, key) == 0) == (i == step->id), step->id,
                      "a step's key is its own, and the same on every try");
    }
    if (!facts->key)
        facts->key = memory_string(key);
    facts->tries++;
    facts->tried_in = step->parent;
    facts->tried_in_undo = program_in_undo(step);
    facts->tried_with_undo = step->undo != NULL;
    facts->unrecorded = true;
    facts->unclean = step->cleans;
}

void rules_cleanup(struct world *world, const struct statement *step)
{
    struct facts *facts = &world->facts[step->id];
    unless_edited(world, step->cleans && !facts->completion, step->id,
                  "a success is never cleaned up");
    unless_edited(world, !step->once || !facts->unrecorded, step->id,
                  "a step in doubt is not cleaned up");
    facts->cleanups++;
    world->tally->cleanups++;
}

void rules_handed_in(struct world *world, const struct thread *thread,
                     const struct flow_answer *answer)
{
    struct error error = {0};
    frame_check(answer->frame.header, &error);
    int id = (int)answer->caller - 1;
    unless_edited(world, thread && answer->last, id, "a stranded flow hands out no code");
    unless_edited(world,
                  (thread->done || thread->hung) && (!error.code || error.code == ERROR_CONFLICT),
                  id, "a try that outlives its host is taken, or was recorded already");
    world->facts[id].handed_in = thread->attempt;
    world->tally->hand_ins += !error.code;
}

static bool in_atomic(const struct statement *statement)
{
    return statement && (statement->atomic || in_atomic(statement->parent));
}

/* Whether the two are in different branches of a parallel that is undone side by side. */
static bool side_by_side(const struct statement *one, const struct statement *other)
{
    while (one->parent && !inside(other, one->parent))
        one = one->parent;
    return one->parent && one->parent->undo_limit > 1;
}

void rules_undo(struct world *world, const struct statement *caller, const struct statement *done,
                const struct blob *output)
{
    struct facts *facts = &world->facts[done->id];
    rules_require(!facts->copied, done->id, "a copied step is not undone");
    unless_edited(world, facts->completion, done->id, "only what has completed is undone");
    for (int i = 0; i < world->program->count; i++)
        unless_edited(world,
                      world->run.undone_by[i] != caller->id + 1 ||
                          facts->completion < world->facts[i].completion ||
                          side_by_side(done, &world->program->statements[i]),
                      done->id, "undos run newest first");
    unless_edited(world, !facts->undone_by || facts->undone_by == caller->id + 1, done->id,
                  "nothing is undone twice");
    unless_edited(world, !facts->undo_finished || in_atomic(caller->parent), done->id,
                  "a finished undo is not entered again");
    unless_edited(world, done->verb != VERB_STEP || number_of(output) == done->id, done->id,
                  "an undo gets its step's output");
    for (int i = 0; i < world->program->count; i++)
        unless_edited(world,
                      !world->facts[i].unclean || !inside(&world->program->statements[i], caller),
                      i, "a cleanup comes before any undo");
    world->tally->undos += !facts->undone_by;
    facts->undone_by = caller->id + 1;
    world->run.undone_by[done->id] = caller->id + 1;
}

void rules_answer(struct world *world, const struct statement *statement, const struct frame *reply)
{
    struct facts *facts = &world->facts[statement->id];
    unless_edited(world, !facts->unclean, statement->id,
                  "a cleanup comes before the step's answer");
    json_t *seen = json_copy(reply->header);
    json_object_del(seen, "replaying"); /* for the logger, not the workflow */
    json_object_del(seen, "ordered");
    char *header = json_dumps(seen, JSON_COMPACT);
    json_decref(seen);
    char *answer = memory_format("%s%s", header, blob_data(reply->payload));
    free(header);
    unless_edited(world, !facts->answer || strcmp(facts->answer, answer) == 0, statement->id,
                  "replay gives the same answers");
    free(facts->answer);
    facts->answer = answer;

    struct error error = {0};
    frame_check(reply->header, &error);
    facts->code = error.code;
    facts->winner = (int)json_integer_value(json_object_get(reply->header, "winner"));
    facts->message = statement->verb == VERB_RECEIVE ? number_of(reply->payload) : 0;
    unless_edited(world, error.code != ERROR_INVALID && error.code != ERROR_LIMIT, statement->id,
                  "a sound request is not refused");
    unless_edited(world, error.code != ERROR_UNSYNCHRONIZED || !strstr(answer, PROGRAM_COUNTER),
                  statement->id, "synchronized uses are not reported");
    unless_edited(
        world, !program_wants_person(statement) || error.code || program_by_person(facts->message),
        statement->id, "a receive takes only what its filter lets through");
    if (json_object_get(reply->header, "withdrawn")) {
        unless_edited(world, statement->parent->withdraws, statement->id,
                      "only what the code withdraws is withdrawn");
        world->tally->withdrawn++;
    }
    if (statement->verb == VERB_RECEIVE)
        messages_received(world, statement, reply->header);
    if (statement->verb == VERB_ASK && (!error.code || error.code == ERROR_FAILED))
        unless_edited(world,
                      number_of(reply->payload) == statement->id &&
                          !error.code == !statement->failures,
                      statement->id, "an ask gets its own reply or rejection");
    bool echoes = statement->verb == VERB_STEP && !error.code;
    unless_edited(world, !echoes || number_of(reply->payload) == statement->id, statement->id,
                  "a step gets its own output");
}

/* The top of a workflow has no other branch beside it, and no scope around it. */
static void check_interruption(struct world *world, int id, const json_t *header)
{
    const struct statement *parent = world->program->statements[id].parent;
    const char *message = json_string_value(json_object_get(header, "message"));
    const char *error = json_string_value(json_object_get(header, "error"));
    if (!parent || parent->parent || !error || strcmp(error, "interrupted") != 0)
        return;
    unless_edited(world, !strstr(message, "another branch") && !strstr(message, "scope around"), id,
                  "an interruption has a cause");
}

void rules_order(struct world *world, const struct flow_answer *answer)
{
    int id = (int)answer->caller - 1;
    struct facts *facts = &world->facts[id];
    check_interruption(world, id, answer->frame.header);
    /* A call that follows an interruption is answered at once, with no record. */
    bool interrupted = json_object_get(answer->frame.header, "error") &&
                       !json_object_get(answer->frame.header, "ordered");
    if (!answer->last || id == 0 || world->run.stranded || interrupted)
        return;
    if (facts->place == PLACE_UNKNOWN)
        return;
    if (!facts->place)
        facts->place = ++world->places;
    unless_edited(world, facts->place > world->run.last_place, id,
                  "replay answers in the same order");
    world->run.last_place = facts->place;
}

static void complete(struct world *world, const struct statement *statement)
{
    if (!world->facts[statement->id].completion)
        world->facts[statement->id].completion = ++world->completions;
    world->facts[statement->id].unclean = false;
    world->facts[statement->id].owes_undo |= statement->verb == VERB_STEP
                                                 ? world->facts[statement->id].tried_with_undo
                                                 : statement->undo != NULL;
}

/* A scope may complete long after its code has ended, even at a later load: when its actions have
 * been committed, or when it has got its variables again. */
static void complete_scopes(struct world *world, const struct changes *changes)
{
    for (size_t i = 0; i < changes->record_count; i++) {
        if (strstr(blob_data(changes->records[i].entry), "\"s\":"))
            continue;
        for (int id = 0; id < world->program->count; id++) {
            if (world->facts[id].record == changes->records[i].number) {
                complete(world, &world->program->statements[id]);
                world->facts[id].record = 0;
            }
        }
    }
}

static bool completes_undo(const struct changes *changes)
{
    for (size_t i = 0; i < changes->record_count; i++) {
        const char *entry = blob_data(changes->records[i].entry);
        if (strstr(entry, "\"k\":\"undo\"") && !strstr(entry, "\"s\":"))
            return true;
    }
    return false;
}

void rules_committed(struct world *world, const struct save *save)
{
    if (save->cleaned) {
        world->facts[save->ends->id].unclean &= save->status != 0;
    } else if (save->ends && save->ends->verb == VERB_STEP) {
        struct facts *facts = &world->facts[save->ends->id];
        facts->unrecorded = save->ends->once && save->status && save->ends->id % 2 == 0;
        if (save->status == 0)
            complete(world, save->ends);
    }
    const struct statement *above = save->ends ? save->ends->parent : NULL;
    if (above && above->undo == save->ends && completes_undo(&save->decisions.changes))
        world->facts[above->id].undo_finished = true;
    complete_scopes(world, &save->decisions.changes);
}

void rules_resolved(struct world *world, const struct statement *step)
{
    unless_edited(world, !world->facts[step->id].completion, step->id,
                  "a once step whose success was recorded or handed in is never in doubt");
    world->facts[step->id].unrecorded = false;
    world->facts[step->id].handed_in = 0;
    if (world->facts[step->id].worked)
        complete(world, step);
}

static bool may_have_to_queue(const struct statement *statement)
{
    const struct statement *around = statement->parent;
    if (!around)
        return false;
    return statement->locks || (around->limit && around->limit < around->count) ||
           may_have_to_queue(around);
}

void rules_retried(struct world *world)
{
    world->retried = true;
    for (int i = 0; i < world->program->count; i++) {
        struct facts *facts = &world->facts[i];
        facts->handed_in = 0;
        /* A retried branch may do more, all of it before the branches that wait for its end. A
         * retried scope is replayed only once it has its lock again. */
        if (facts->place && may_have_to_queue(&world->program->statements[i]))
            facts->place = PLACE_UNKNOWN;
        if (facts->code != ERROR_NONE) {
            free(facts->answer);
            facts->answer = NULL;
            facts->place = PLACE_UNKNOWN;
        }
    }
}

static bool succeeded(const struct world *world, const struct statement *statement)
{
    return world->facts[statement->id].answer && !world->facts[statement->id].code;
}

static bool is_loser(const struct world *world, const struct statement *statement)
{
    const struct statement *race = statement->parent;
    return race && race->any && succeeded(world, race) &&
           world->facts[race->id].winner != statement->index;
}

static bool must_be_undone(const struct world *world, const struct statement *statement)
{
    for (const struct statement *above = statement->parent; above; above = above->parent) {
        enum error_code code = world->facts[above->id].code;
        if ((code && code != ERROR_INTERRUPTED) || is_loser(world, above))
            return true;
        if (above->undo && succeeded(world, above))
            return false;
    }
    return world->standing.status != INSTANCE_COMPLETED;
}

static bool took_effect(const struct world *world, const struct statement *statement)
{
    for (const struct statement *above = statement; above; above = above->parent)
        if (above->atomic && !succeeded(world, above))
            return false;
    return succeeded(world, statement);
}

static bool in_loser(const struct world *world, const struct statement *statement)
{
    return statement && (is_loser(world, statement) || in_loser(world, statement->parent));
}

static void check_messages(const struct world *world)
{
    const struct instance *instance = &world->stored.instance;
    for (int message = 1; message <= world->messages; message++) {
        int places = 0;
        for (size_t i = 0; i < instance->mail_count; i++)
            places += instance->mail[i].kind == MAIL_MESSAGE &&
                      number_of(instance->mail[i].data) == message;
        for (int i = 0; i < world->program->count; i++)
            places += world->facts[i].message == message &&
                      !in_loser(world, &world->program->statements[i]);
        /* A question stays with a loser that has answered it. */
        const struct letter *letter = &world->letters[message];
        unless_edited(world, places == !letter->past || (letter->replied && places == 0), 0,
                      "no message or question is lost or doubled");
    }
}

/* While an atomic scope holds a reply, it shuts out others even if it fails in the end: those of
 * other branches, and its own later ones. */
static bool may_be_shut_out(const struct world *world, const struct statement *reply)
{
    for (const struct statement *above = reply->parent; above; above = above->parent) {
        for (int i = 0; i < world->program->count; i++) {
            const struct statement *other = &world->program->statements[i];
            if (other->verb == VERB_REPLY && in_atomic(other) && inside(other, above) &&
                other->receive == reply->receive &&
                (above->verb == VERB_PARALLEL || (above->atomic && succeeded(world, other))))
                return true;
        }
    }
    return false;
}

static bool same_branch(const struct statement *reply, const struct statement *receive)
{
    const struct statement *above = reply->parent;
    while (above != receive->parent && above->verb == VERB_SCOPE)
        above = above->parent;
    return above == receive->parent;
}

static void check_refusal(const struct world *world, const struct statement *reply)
{
    if (world->edited || world->facts[reply->id].code != ERROR_CONFLICT || !reply->receive ||
        !(reply->names_question || same_branch(reply, reply->receive)))
        return;
    const struct letter *letter = &world->letters[world->facts[reply->receive->id].message];
    rules_require(!letter->asked || letter->replied || world->retried ||
                      may_be_shut_out(world, reply),
                  reply->id, "an open question can be answered");
}

/* The undo of a scope stands for those inside it, also for a step that has moved out since. */
static bool is_undone(const struct world *world, const struct statement *statement)
{
    return statement &&
           (world->facts[statement->id].undo_finished || is_undone(world, statement->parent));
}

static void check_undos(const struct world *world)
{
    if (world->forced || world->standing.status == INSTANCE_COMPLETED)
        return;
    for (int i = 0; i < world->program->count; i++)
        rules_require(!world->facts[i].owes_undo ||
                          is_undone(world, &world->program->statements[i]) ||
                          is_undone(world, world->facts[i].tried_in),
                      i, "an undo is skipped only by force");
}

void rules_finished(const struct world *world)
{
    check_undos(world);
    const struct instance *instance = &world->stored.instance;
    bool stops =
        instance->cancelled_now || (instance->deadline && instance->deadline <= world->now);
    long increments = 0;
    for (int i = 0; i < world->program->count; i++) {
        const struct statement *statement = &world->program->statements[i];
        const struct facts *facts = &world->facts[i];
        bool given_up = facts->withdrawn && !statement->once;
        bool excused = facts->hung || given_up || ((stops || world->revived) && !statement->undo);
        unless_edited(world, !facts->unrecorded || excused, i,
                      "a step that has begun is run until it is recorded");
        unless_edited(world, !facts->unclean, i,
                      "every try that failed or was cut off is cleaned up");
        if (statement->undo && facts->completion)
            unless_edited(world, (facts->undone_by != 0) == must_be_undone(world, statement), i,
                          "what a failure or a lost race encloses is undone, and nothing else");
        if (facts->undone_by && statement->undo)
            for (const struct statement *part = statement->undo->first; part; part = part->next)
                unless_edited(world, succeeded(world, part), i, "an undo runs to its end");
        if (statement->verb == VERB_REPLY)
            check_refusal(world, statement);
        if (statement->verb == VERB_SEND || statement->verb == VERB_EMIT ||
            statement->verb == VERB_REPLY || statement->verb == VERB_UNBIND ||
            statement->verb == VERB_CANCEL_CHILD)
            unless_edited(world, facts->action_lists == took_effect(world, statement), i,
                          "an action takes effect exactly once, or is rolled back");
        if (statement->verb == VERB_SET && strcmp(statement->name, PROGRAM_COUNTER) == 0)
            increments += took_effect(world, statement);
    }
    const char *counter = stored_get(&world->stored, PROGRAM_COUNTER);
    /* A scope that an operator has had tried again keeps the values that it had read. */
    unless_edited(world,
                  world->retries > 0 || increments == (counter ? strtol(counter, NULL, 10) : 0), 0,
                  "synchronized scopes lose no update");
    rules_require(world->standing.starts_over || world->stored.instance.cancelled ==
                                                     (world->standing.status == INSTANCE_CANCELLED),
                  0, "a cancel ends in cancelled");
    unless_edited(world, instance->try_count == 0, 0, "a finished instance has no try under way");
    check_messages(world);
}
