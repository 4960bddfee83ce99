#include "host/store/rules/deadlock.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/map.h"
#include "common/memory.h"
#include "host/store/rules/warning.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The rows for a wait are numbered from its record times this, so it is part of the store's
     * format. */
    MOST_BLOCKED = 256,
    MOST_CALLERS = 64,
    LONGEST_CYCLE = 100, /* in keys and instances */
    MOST_STEPS = 2 * LIMIT_LOCK_SLOTS,
};

struct hold {
    store_row row;
    int64_t record;
};

struct holds {
    struct hold *items;
    size_t count;
};

/* What one wait blocks. */
struct blocked {
    struct holds holds;
    bool awaited;   /* something may wait for one of them, without which there is no cycle */
    bool breakable; /* the wait is, or a call that led to it */
};

/* Every question has a dedupe key. */
static bool may_be_awaited(const struct state *state, const struct wait *wait)
{
    return state->joined || state->last_dedupe > 0 ||
           (wait->kind != WAIT_LOCK && strcmp(state->id, wait->key) == 0);
}

/* Adds the instance's holds from the record `around` outwards. Each one's key is locked, so that of
 * two machines that close a cycle at the same time, one sees the other's wait. */
static void add_holds(struct transaction *tx, const struct state *state, int64_t around,
                      struct blocked *blocked)
{
    struct holds *holds = &blocked->holds;
    while (state->has_locks && around != 0 && holds->count < MOST_BLOCKED) {
        const struct value *row = sql_query(tx, SQL_LOCK_REQUEST_READ,
                                            VALUES(sql_integer(state->row), sql_integer(around)));
        int64_t next = around == LOCK_OF_START ? 0 : LOCK_OF_START;
        if (row) {
            struct lock lock = {memory_string(row[0].text), memory_string(row[1].text)};
            next = row[3].integer;
            if (around != LOCK_OF_START)
                *APPEND(holds->items, holds->count) = (struct hold){state->row, around};
            blocked->awaited = true;
            sql_query(tx, SQL_LOCK_FIND, VALUES(sql_text(lock.space), sql_text(lock.key)));
            lock_clear(&lock);
        }
        around = next;
    }
    if (holds->count < MOST_BLOCKED)
        *APPEND(holds->items, holds->count) = (struct hold){state->row, LOCK_OF_START};
}

/* A caller that has cancelled its child no longer waits for it. A join locks the callers for the
 * reason that keys are locked. Other waits do not, or a parent's many children would collide. */
static void add_instance(struct transaction *tx, const struct state *state, const struct wait *wait,
                         int64_t around, int depth, struct blocked *blocked)
{
    add_holds(tx, state, around, blocked);
    blocked->awaited |= may_be_awaited(state, wait);
    blocked->breakable |= state_deadline(state) != NEVER;
    struct state caller;
    if (!state->called_within || state->cancel || depth >= MOST_CALLERS ||
        !(wait->kind == WAIT_JOIN ? state_read : state_look)(tx, state->parent, &caller))
        return;
    if (!state_finished(&caller)) {
        blocked->breakable |= state->call_breakable;
        add_instance(tx, &caller, wait, state->called_within, depth + 1, blocked);
    }
    state_clear(&caller);
}

static struct blocked blocked_by(struct transaction *tx, const struct state *state,
                                 const struct wait *wait)
{
    struct blocked blocked = {.breakable = wait->breakable};
    add_instance(tx, state, wait, wait->around, 0, &blocked);
    return blocked;
}

struct wait deadlock_wait_for_lock(const struct lock_request *request)
{
    return (struct wait){WAIT_LOCK,       request->lock.space, request->lock.key,
                         request->record, request->around,     request->breakable};
}

void deadlock_note_wait(struct transaction *tx, const struct state *state, const struct wait *wait)
{
    struct blocked blocked = blocked_by(tx, state, wait);
    const struct hold *holds = blocked.holds.items;
    /* A queued start's first hold is the instance, whose own row says what it waits for. */
    for (size_t i = wait->record == LOCK_OF_START; i < blocked.holds.count; i++)
        sql_run(
            tx, SQL_LOCK_BLOCK_ADD,
            VALUES(sql_integer(state->row), sql_integer(wait->record * MOST_BLOCKED + (int64_t)i),
                   sql_integer(holds[i].row), sql_integer(holds[i].record), sql_integer(wait->kind),
                   sql_text(wait->space), sql_text(wait->key), sql_integer(blocked.breakable)));
    free(blocked.holds.items);
}

void deadlock_forget_wait(struct transaction *tx, store_row row, int64_t record)
{
    sql_run(tx, SQL_LOCK_BLOCKS_ERASE,
            VALUES(sql_integer(row), sql_integer(record * MOST_BLOCKED),
                   sql_integer((record + 1) * MOST_BLOCKED)));
}

void deadlock_forget_all(struct transaction *tx, struct state *state)
{
    if (state->has_waits)
        sql_run(tx, SQL_LOCK_BLOCKS_DELETE, VALUES(sql_integer(state->row)));
    state->has_waits = false;
}

/* Which waits a search follows. */
enum reach {
    REACH_ALL,
    REACH_LOCKS,
    REACH_UNBREAKABLE,
};

struct search {
    struct transaction *tx;
    const struct state *waiter;
    const struct holds *blocked; /* by the new wait */
    enum reach reach;
    struct map open;   /* what is being judged, which counts as stuck meanwhile */
    struct map moving; /* what is known not to be stuck */
    int depth, steps;
};

/* Each judge_ function returns NULL for what is not stuck. Otherwise it returns the rest of a cycle
 * through it, in words, as a new string. */
static char *judge_wait(struct search *search, const struct wait *wait);

static char *judge_next(struct search *search, const struct wait *wait)
{
    char *rest = judge_wait(search, wait);
    char *cycle = rest ? memory_format(", which waits for %s", rest) : NULL;
    free(rest);
    return cycle;
}

static char *judge_hold(struct search *search, struct hold hold)
{
    for (size_t i = 0; i < search->blocked->count; i++)
        if (search->blocked->items[i].row == hold.row &&
            search->blocked->items[i].record == hold.record)
            return hold.row == search->waiter->row
                       ? memory_string("")
                       : memory_format(", which waits for its call to \"%s\"", search->waiter->id);

    struct lock awaited = {memory_string(""), memory_string("")};
    enum wait_kind kind = WAIT_LOCK;
    char *cycle = NULL;
    while (!cycle && search->steps++ < MOST_STEPS) {
        const struct value *row =
            sql_query(search->tx, SQL_LOCK_BLOCK_NEXT,
                      VALUES(sql_integer(hold.row), sql_integer(hold.record), sql_integer(kind),
                             sql_text(awaited.space), sql_text(awaited.key)));
        if (!row)
            break;
        lock_clear(&awaited);
        kind = (enum wait_kind)row[0].integer;
        awaited = (struct lock){memory_string(row[1].text), memory_string(row[2].text)};
        cycle = judge_next(
            search, &(struct wait){kind, awaited.space, awaited.key, .breakable = row[3].integer});
    }
    lock_clear(&awaited);
    return cycle;
}

static char *judge_key(struct search *search, const struct wait *wait)
{
    struct transaction *tx = search->tx;
    struct value space = sql_text(wait->space), key = sql_text(wait->key);
    sql_query(tx, SQL_LOCK_FIND, VALUES(space, key));
    struct holds holders = {0};
    const struct value *row = sql_query(
        tx, SQL_LOCK_QUEUE, VALUES(space, key, sql_integer(false), sql_integer(LIMIT_LOCK_SLOTS)));
    for (; row; row = sql_next(tx))
        *APPEND(holders.items, holders.count) = (struct hold){row[0].integer, row[1].integer};
    char *rest = NULL, *cycle = NULL;
    for (size_t i = 0; i < holders.count && (i == 0 || rest); i++) {
        free(rest);
        rest = judge_hold(search, holders.items[i]);
    }
    struct state holder;
    if (rest && state_look(tx, holders.items[holders.count - 1].row, &holder)) {
        cycle = memory_format(", held by \"%s\"%s", holder.id, rest);
        state_clear(&holder);
    }
    free(rest);
    free(holders.items);
    return cycle;
}

static char *judge_instance(struct search *search, const struct wait *wait)
{
    struct state state;
    if (!state_find(search->tx, wait->key, &state, &(struct error){0}))
        return NULL;
    bool queued = state.lock_stage == START_LOCK_QUEUED;
    /* A cancel ends the instance's waits, and one that runs may reply from another branch. */
    bool may_move = state.cancel || (wait->kind == WAIT_ASK && !queued);
    char *cycle = NULL;
    if (!state_finished(&state) && !(may_move && search->reach == REACH_UNBREAKABLE))
        cycle =
            queued && state.row != search->waiter->row
                ? judge_next(search, &(struct wait){WAIT_LOCK, state.lock_space, state.lock_key,
                                                    .breakable = state_deadline(&state) != NEVER})
                : judge_hold(search, (struct hold){state.row, LOCK_OF_START});
    state_clear(&state);
    return cycle;
}

static char *judge_wait(struct search *search, const struct wait *wait)
{
    static const char *const words[] = {
        [WAIT_LOCK] = "", [WAIT_JOIN] = "the end of ", [WAIT_ASK] = "a reply from "};
    if (search->reach == REACH_LOCKS ? wait->kind != WAIT_LOCK
                                     : search->reach == REACH_UNBREAKABLE && wait->breakable)
        return NULL;
    char *name = memory_format("%d\n%s\n%s", (int)wait->kind, wait->space, wait->key), *rest = NULL;
    if (map_get(&search->open, name)) {
        rest = memory_string("");
    } else if (!map_get(&search->moving, name) && search->depth < LONGEST_CYCLE) {
        map_put(&search->open, name, search);
        search->depth++;
        rest = wait->kind == WAIT_LOCK ? judge_key(search, wait) : judge_instance(search, wait);
        search->depth--;
        map_remove(&search->open, name);
        if (!rest)
            map_put(&search->moving, name, search);
    }
    char *cycle = rest ? memory_format("%s\"%s\"%s", words[wait->kind], wait->key, rest) : NULL;
    free(rest);
    free(name);
    return cycle;
}

static bool finds_cycle(struct search search, enum reach reach, const struct wait *wait,
                        struct error *error)
{
    search.reach = reach;
    char *cycle = judge_wait(&search, wait);
    bool found = cycle != NULL;
    if (found)
        error_set(error, ERROR_CONFLICT,
                  reach == REACH_ALL ? "deadlock, unless a timeout or another branch breaks it: "
                                       "\"%s\" waits for %s"
                                     : "deadlock: \"%s\" would wait for %s",
                  search.waiter->id, cycle);
    map_clear(&search.open, NULL);
    map_clear(&search.moving, NULL);
    free(cycle);
    return found;
}

enum deadlock deadlock_find(struct transaction *tx, const struct state *state,
                            const struct wait *wait, struct error *error)
{
    struct blocked blocked = blocked_by(tx, state, wait);
    struct search search = {.tx = tx, .waiter = state, .blocked = &blocked.holds};
    enum deadlock found = DEADLOCK_NONE;
    if (blocked.awaited && finds_cycle(search, REACH_ALL, wait, error))
        found = finds_cycle(search, REACH_LOCKS, wait, error) ||
                        (!blocked.breakable && finds_cycle(search, REACH_UNBREAKABLE, wait, error))
                    ? DEADLOCK_CERTAIN
                    : DEADLOCK_POSSIBLE;
    free(blocked.holds.items);
    return found;
}

bool deadlock_check(struct transaction *tx, struct state *state, const struct wait *wait,
                    struct error *error)
{
    struct error cycle;
    enum deadlock found = deadlock_find(tx, state, wait, &cycle);
    if (found == DEADLOCK_POSSIBLE)
        warning_raise(tx, state, "deadlock", memory_string(cycle.message));
    if (found == DEADLOCK_CERTAIN)
        *error = cycle;
    return found != DEADLOCK_CERTAIN;
}

bool deadlock_await_instance(struct transaction *tx, store_row waiter, struct wait wait,
                             const char *id, struct error *error)
{
    struct state state;
    if (!state_read(tx, waiter, &state))
        return true;
    wait.space = "";
    wait.key = id;
    bool allowed = deadlock_check(tx, &state, &wait, error);
    if (allowed) {
        /* An operation that is made again after a retry may still have its rows. */
        if (state.has_waits)
            deadlock_forget_wait(tx, waiter, wait.record);
        deadlock_note_wait(tx, &state, &wait);
        state.has_waits = true;
        state_store(tx, &state);
    }
    state_clear(&state);
    return allowed;
}
