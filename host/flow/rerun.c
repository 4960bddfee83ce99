#include "host/flow/rerun.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/rerun_cut.h"
#include "host/flow/rerun_values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    LISTED_BYTES = 240, /* of the names in a refusal, which must fit in an error's message */
    REPEATS_GIVEN = 100,
};

/* Operations that a message names, as in: 7 (each/3/upload), 9 (each/4/upload) and 2 more. */
struct listing {
    char *text;
    size_t count, left_out;
};

static void list(struct listing *listing, const struct node *node)
{
    listing->count++;
    if (listing->text && strlen(listing->text) > LISTED_BYTES) {
        listing->left_out++;
        return;
    }
    char *path = explain_path(node);
    char *longer =
        memory_format("%s%s%" PRId64 " (%s%s)", listing->text ? listing->text : "",
                      listing->text ? ", " : "", node->number, path,
                      node->entry.state == STATE_COMPLETED || entry_ended(&node->entry) ||
                              !entry_has(&node->entry, ENTRY_ONCE)
                          ? ""
                          : ", in doubt");
    free(listing->text);
    free(path);
    listing->text = longer;
}

static bool refuse_listing(struct error *error, enum error_code code, const char *lead,
                           const struct listing *listing)
{
    if (listing->left_out)
        return error_set(error, code, "%s: %s and %zu more", lead, listing->text,
                         listing->left_out);
    return error_set(error, code, "%s: %s", lead, listing->text);
}

static bool is_called(const struct node *node, const char *from)
{
    const char *name = node->entry.name;
    if (!name || !kind_is_operation(node->entry.kind) || entry_has(&node->entry, ENTRY_REPLACED) ||
        !strstr(from, name))
        return false;
    char *path = explain_path(node);
    bool called = strcmp(from, name) == 0 || strcmp(from, path) == 0;
    free(path);
    return called;
}

/* A name means a step if any step has it, and otherwise any other operation. */
static const struct node *find_named(const struct flow *flow, const char *from, struct error *error)
{
    struct listing found = {0};
    const struct node *last = NULL;
    for (int steps = 1; steps >= 0 && found.count == 0; steps--) {
        for (size_t i = 0; i < flow->journal.record_count; i++) {
            const struct node *node = flow->journal.records[i];
            if ((node->entry.kind == KIND_STEP) == steps && is_called(node, from)) {
                list(&found, node);
                last = node;
            }
        }
    }
    if (found.count == 0)
        error_set(error, ERROR_NOT_FOUND,
                  "no step \"%s\" is recorded in its last round; `rouse history` lists them", from);
    else if (found.count > 1)
        refuse_listing(error, ERROR_INVALID,
                       "several steps have that name, so give a number or a path", &found);
    free(found.text);
    return found.count == 1 ? last : NULL;
}

static const struct node *find(const struct flow *flow, const char *from, struct error *error)
{
    if (from[strspn(from, "0123456789")] != '\0')
        return find_named(flow, from, error);
    const struct node *node = journal_record(flow, strtoll(from, NULL, 10));
    if (node && kind_is_operation(node->entry.kind))
        return node;
    error_set(error, ERROR_NOT_FOUND,
              "no operation has the number %s; `rouse history --verbose` gives the numbers", from);
    return NULL;
}

static bool check_not_lost(const struct node *from, struct error *error)
{
    for (const struct node *node = from; node->parent; node = node->parent) {
        const struct entry *race = &node->parent->entry;
        if (race->winner && race->winner - 1 != node->entry.occurrence)
            return error_set(error, ERROR_CONFLICT,
                             "that step is in a branch that lost the race \"%s\": rerun from the "
                             "race itself, which is number %" PRId64,
                             race->name, node->parent->number);
    }
    return true;
}

/* The undos of a race's losers are part of its success, and matter only if it is reopened. */
static bool check_not_undone(const struct flow *flow, const enum fate *fates, struct error *error)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        const struct node *node = flow->journal.records[i], *around = node->parent;
        if (node->entry.kind != KIND_UNDO)
            continue;
        if (around->entry.state != STATE_COMPLETED)
            return error_set(error, ERROR_CONFLICT,
                             "its undos have run, the first for \"%s\", so its journal tells of "
                             "work that was taken back: start a new instance",
                             node->entry.name);
        if (fates[around->number] == FATE_REOPENED)
            return error_set(error, ERROR_CONFLICT,
                             "undos have run in the race \"%s\": rerun from the race itself, which "
                             "is number %" PRId64,
                             around->entry.name, around->number);
    }
    return true;
}

/* Whether the operation may have reached outside the instance in a way that no key makes safe to
 * repeat, or took a message that will not be there again. */
static bool worth_naming(const struct entry *entry)
{
    bool happened = entry->state == STATE_COMPLETED || entry->state == STATE_RUNNING ||
                    entry->state == STATE_IN_DOUBT;
    if (entry->kind == KIND_STEP)
        return happened && entry_has(entry, ENTRY_ONCE);
    if (entry->kind == KIND_CALL || entry->kind == KIND_ASK)
        return entry->counterpart != NULL;
    return happened &&
           (entry->kind == KIND_START || entry->kind == KIND_SEND || entry->kind == KIND_RECEIVE);
}

static json_t *describe_repeat(const struct node *node)
{
    char *path = explain_path(node);
    json_t *repeat =
        json_pack("{sI ss so sb}", "number", (json_int_t)node->number, "kind",
                  kind_table[node->entry.kind].name, "path", text_json(path), "in_doubt",
                  node->entry.kind == KIND_STEP && !entry_ended(&node->entry));
    free(path);
    return repeat;
}

static bool gather_repeats(const struct flow *flow, const enum fate *fates, bool force,
                           json_t **report, struct error *error)
{
    struct listing once = {0};
    json_t *repeats = json_array();
    json_int_t count = 0;
    /* Once steps come first, so that they are the last to be left out. */
    for (int steps = 1; steps >= 0; steps--) {
        for (size_t i = 0; i < flow->journal.record_count; i++) {
            const struct node *node = flow->journal.records[i];
            if ((node->entry.kind == KIND_STEP) != steps || fates[node->number] != FATE_DROPPED ||
                !worth_naming(&node->entry))
                continue;
            if (steps)
                list(&once, node);
            if (count++ < REPEATS_GIVEN)
                json_array_append_new(repeats, describe_repeat(node));
        }
    }
    bool allowed = force || once.count == 0 ||
                   refuse_listing(error, ERROR_CONFLICT,
                                  "it needs --force, because `once` steps would run again", &once);
    if (allowed)
        *report = json_pack("{sO sI}", "repeats", repeats, "repeat_count", count);
    json_decref(repeats);
    free(once.text);
    return allowed;
}

/* A synchronized scope keeps its variables if it keeps anything that it did with them. */
static void reopen(struct flow *flow, const enum fate *fates, struct node *node)
{
    struct entry *entry = &node->entry;
    bool waits = entry_synchronized(entry) &&
                 (node->child_count == 0 || fates[node->children[0]->number] == FATE_DROPPED);
    /* This is a new record in another journal, and so no move of the original's state. */
    entry->state = STATE_NEW;
    journal_set_state(flow, node, waits ? STATE_WAITING : STATE_RUNNING);
    entry->ended = entry->until = NEVER;
    entry->end_order = entry->turn = entry->winner = 0;
    entry->begin_turn = waits ? 0 : entry->begin_turn;
    entry->flags &= ~(ENTRY_COMMITTING | ENTRY_COPIED);
    entry_set_error(entry, ERROR_NONE, 0, NULL);
}

/* Whether a dropped record must keep its place, as it would after a retry. The order of once steps
 * is how replay tells that code which asks for one has not passed over another. */
static bool holds_its_place(const struct node *node, const int64_t *last_copied)
{
    const struct entry *entry = &node->entry;
    return entry->kind == KIND_STEP && node->number < last_copied[node->parent->number] &&
           (entry_has(entry, ENTRY_ONCE) || entry->state == STATE_NEW);
}

static struct entry blank_step(const struct entry *step)
{
    return (struct entry){
        .kind = KIND_STEP,
        .state = STATE_NEW,
        .flags = step->flags & (ENTRY_REPLACED | ENTRY_SECRET),
        .parent = step->parent,
        .name = step->name,
        .occurrence = step->occurrence,
        .began = step->began,
        .ended = NEVER,
        .until = NEVER,
    };
}

static void copy_records(struct flow *flow, const enum fate *fates, struct rewind *rewind)
{
    size_t count = flow->journal.record_count;
    int64_t *numbers = memory_zeroed((count + 1) * sizeof(int64_t));
    int64_t *last_copied = memory_zeroed((count + 1) * sizeof(int64_t)); /* by parent */
    for (size_t i = 0; i < count; i++) {
        const struct node *node = flow->journal.records[i];
        if (fates[node->number] != FATE_DROPPED)
            last_copied[node->parent->number] = node->number;
    }
    int64_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        const struct node *node = flow->journal.records[i];
        if (fates[node->number] != FATE_DROPPED || holds_its_place(node, last_copied))
            numbers[node->number] = ++copied;
    }
    for (size_t i = 0; i < count; i++) {
        struct node *node = flow->journal.records[i];
        struct entry *entry = &node->entry;
        if (!numbers[node->number])
            continue;
        entry->parent = numbers[entry->parent];
        if (journal_record(flow, entry->question))
            entry->question = numbers[entry->question];
        entry->lock_stage = LOCK_NONE;
        if (entry->kind == KIND_UNDO && journal_record(flow, entry->occurrence))
            entry->occurrence = numbers[entry->occurrence];
        entry->flags = (entry->flags | ENTRY_COPIED) & ~(ENTRY_SUSPENDED | ENTRY_UNCLEAN);
        if (fates[node->parent->number] == FATE_REOPENED &&
            entry->interruption != INTERRUPTION_WITHDRAWN)
            entry->interruption = INTERRUPTION_NONE;
        if (fates[node->number] == FATE_REOPENED)
            reopen(flow, fates, node);
        struct entry copy = fates[node->number] == FATE_DROPPED ? blank_step(entry) : *entry;
        copy.ordered = rewind->record_count == 0 && flow->journal.records[0]->entry.ordered;
        *APPEND(rewind->records, rewind->record_count) =
            (struct rewind_record){entry_encode(&copy, journal_path(node)), node->number};
    }
    free(last_copied);
    free(numbers);
}

static bool plan(struct flow *flow, const struct rerun_request *request, struct rewind *rewind,
                 json_t **repeats, struct error *error)
{
    const struct node *from = find(flow, request->from, error);
    if (!from)
        return false;
    enum fate *fates = rerun_cut(flow, from);
    bool possible = check_not_lost(from, error) && check_not_undone(flow, fates, error) &&
                    rerun_values(flow, fates, request->round_start_known, rewind, error) &&
                    gather_repeats(flow, fates, request->force, repeats, error);
    if (possible) {
        rewind->step = explain_node(from);
        copy_records(flow, fates, rewind);
    }
    free(fates);
    return possible;
}

bool rerun_plan(struct instance *original, const struct rerun_request *request,
                struct rewind *rewind, json_t **repeats, struct error *error)
{
    struct flow flow = {.id = memory_string("to be rerun")};
    *rewind = (struct rewind){0};
    bool loaded = journal_load(&flow, original, error);
    instance_clear(original);
    bool planned = loaded && plan(&flow, request, rewind, repeats, error);
    if (!planned)
        rewind_clear(rewind);
    journal_clear(&flow.journal);
    free(flow.id);
    return planned;
}
