#include "host/flow/stranded.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/flow/arguments.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/interruption.h"
#include "host/flow/journal.h"
#include "host/flow/step.h"
#include "host/flow/try.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* What a worker has copied from its try's directive. */
struct rejoin {
    int64_t handle, attempt, began;
    int64_t parent, occurrence;
    const char *key;
};

static bool read_place(const char *place, struct rejoin *rejoin)
{
    char *end;
    rejoin->parent = strtoll(place, &end, 10);
    if (*end != '.')
        return false;
    rejoin->occurrence = strtoll(end + 1, &end, 10);
    return *end == '\0' && rejoin->parent >= 0 && rejoin->occurrence >= 0;
}

static bool read_rejoin(const json_t *object, struct rejoin *rejoin, struct error *error)
{
    const char *place = "";
    *rejoin = (struct rejoin){.began = -1, .key = ""};
    if (!field_integer(object, "handle", 1, INT64_MAX - 1, &rejoin->handle, error) ||
        !field_integer(object, "attempt", 1, INT64_MAX, &rejoin->attempt, error) ||
        !field_integer(object, "now", 0, LIMIT_TIME_MS, &rejoin->began, error) ||
        !field_text(object, "key", &rejoin->key, error) ||
        !field_text(object, "place", &place, error))
        return false;
    return (rejoin->handle && rejoin->attempt && rejoin->began >= 0 && *rejoin->key &&
            read_place(place, rejoin)) ||
           error_set(error, ERROR_INVALID,
                     "`rejoin` needs the try's `handle`, `attempt`, `key`, `now` and `place`");
}

static bool key_matches(const struct flow *flow, const struct rejoin *rejoin, const char *name)
{
    struct entry entry = {
        .parent = rejoin->parent, .occurrence = rejoin->occurrence, .name = memory_string(name)};
    char *key = entry_step_key(&entry, flow->incarnation);
    bool matches = strcmp(key, rejoin->key) == 0;
    free(key);
    entry_clear(&entry);
    return matches;
}

static bool unknown_try(struct error *error)
{
    return error_set(error, ERROR_OWNERSHIP_LOST, "this run did not hand out that try");
}

/* `node` is the step's record, or NULL if it has none. */
static bool check_turn(const struct node *node, const struct rejoin *rejoin, bool once,
                       struct error *error)
{
    /* A once step is recorded as running before it begins, and no other step is. */
    if (!node)
        return (rejoin->attempt == 1 && !once) || unknown_try(error);
    const struct entry *entry = &node->entry;
    if (entry->kind != KIND_STEP)
        return unknown_try(error);
    if (entry_ended(entry) || entry->state == STATE_IN_DOUBT || rejoin->attempt <= entry->tries)
        return error_set(error, ERROR_CONFLICT, "the end of that try is recorded already");
    return (rejoin->attempt == entry->tries + 1 && once == (entry->state == STATE_RUNNING)) ||
           unknown_try(error);
}

/* Returns the step's node, or NULL if the try is refused. */
static struct node *find_step(struct flow *flow, const struct parsed_request *parsed,
                              const struct rejoin *rejoin, struct error *error)
{
    struct node *parent = rejoin->parent ? journal_record(flow, rejoin->parent) : flow->root;
    if (!parent || !kind_table[parent->entry.kind].holds_operations ||
        flow->status != INSTANCE_EXECUTING || !key_matches(flow, rejoin, parsed->name)) {
        unknown_try(error);
        return NULL;
    }
    struct node *node = map_get(&flow->rejoined, rejoin->key);
    if (!node)
        node = journal_find(flow, parent, KIND_STEP, parsed->name, rejoin->occurrence);
    if ((node && node->body) || body_find(flow, rejoin->handle)) {
        error_set(error, ERROR_CONFLICT, "that try has rejoined already");
        return NULL;
    }
    if (!check_turn(node, rejoin, (parsed->flags & ENTRY_ONCE) != 0, error))
        return NULL;
    if (!node && !journal_has_room(flow, parent, 1, error)) {
        error->code = ERROR_OWNERSHIP_LOST;
        return NULL;
    }
    return node ? node : journal_add(flow, parent, KIND_STEP, parsed->name, rejoin->occurrence);
}

/* A worker sends a try's `end` without waiting to hear that its rejoin was a conflict. That `end`
 * is no fault, and must not look like the loss of the whole run. */
static void expect_end(struct flow *flow, int64_t handle)
{
    char *key = memory_format("%" PRId64, handle);
    if (flow->recorded_handles.count < LIMIT_JOURNAL_OPERATIONS)
        map_put(&flow->recorded_handles, key, flow);
    free(key);
}

static bool end_expected(const struct flow *flow, int64_t handle)
{
    char *key = memory_format("%" PRId64, handle);
    bool expected = map_get(&flow->recorded_handles, key) != NULL;
    free(key);
    return expected;
}

void stranded_rejoin(struct flow *flow, uint64_t caller, const struct frame *request)
{
    struct parsed_request parsed;
    struct rejoin rejoin;
    struct error error;
    if (!read_rejoin(json_object_get(request->header, "rejoin"), &rejoin, &error) ||
        !parse_request(&parsed, KIND_STEP, request, flow->root->body, flow->now, &error) ||
        !arguments_parse(&parsed, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    struct node *node = find_step(flow, &parsed, &rejoin, &error);
    if (!node) {
        if (error.code == ERROR_CONFLICT)
            expect_end(flow, rejoin.handle);
        decide_refuse(flow, caller, &error);
        return;
    }
    if (node->entry.state == STATE_NEW)
        entry_begin(&node->entry, rejoin.began, parsed.flags, parsed.arguments, parsed.digest);
    map_put(&flow->rejoined, rejoin.key, node);
    node->caller = caller;
    step_attach(flow, node, &parsed.policy);
    try_rejoin(flow, node, rejoin.handle, rejoin.began, interruption_due(flow, node->parent));
}

/* Whether the code has made no operation, so that its `finish` needs no replay. */
static bool nothing_begun(const struct flow *flow)
{
    return flow->journal.record_count == 0 && flow->notes.count == 0 && flow->rejoined.count == 0;
}

bool stranded_admits(struct flow *flow, const struct body *body, int64_t handle, uint64_t caller,
                     const char *op)
{
    static const char *const in_try[] = {"progress", "emit", "dir", "end"};
    if (body && body->node == flow->root && strcmp(op, "finish") == 0 && nothing_begun(flow))
        return true;
    if (body && strcmp(op, "input") == 0)
        return true;
    for (size_t i = 0; body && body->node != flow->root && i < COUNT_OF(in_try); i++)
        if (strcmp(op, in_try[i]) == 0)
            return true;

    bool late = strcmp(op, "end") == 0 || strcmp(op, "progress") == 0;
    decide_reply(flow, caller,
                 late && end_expected(flow, handle)
                     ? json_object()
                     : decide_error(ERROR_OWNERSHIP_LOST,
                                    "the daemon has restarted, and will load the instance afresh"),
                 NULL);
    return false;
}
