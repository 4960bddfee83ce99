#include "host/store/rules/deadlock.h"

#include "common/limits.h"
#include "common/map.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The rows for a request's wait are numbered from its record times this, so it is part of the
     * store's format. */
    MOST_BLOCKED = 256,
    MOST_CALLERS = 64,
    MOST_JOINERS = 64,
    LONGEST_CYCLE = 100, /* in keys */
    MOST_STEPS = 2 * LIMIT_LOCK_SLOTS,
};

struct hold {
    store_row row;
    int64_t record;
    bool by_join; /* a join leads from it to the wait that blocks it */
};

struct holds {
    struct hold *items;
    size_t count;
    int joiners_left; /* how many more joins may be followed */
};

/* Adds the instance's holds from the record `around` outwards. Each one's key is locked, so that of
 * two machines that close a cycle at the same time, one sees the other's wait. */
static void add_holds(struct transaction *tx, const struct state *state, int64_t around,
                      struct holds *holds)
{
    while (state->has_locks && around != 0 && holds->count < MOST_BLOCKED) {
        const struct value *row = sql_query(tx, SQL_LOCK_REQUEST_READ,
                                            VALUES(sql_integer(state->row), sql_integer(around)));
        int64_t next = around == LOCK_OF_START ? 0 : LOCK_OF_START;
        if (row) {
            struct lock lock = {memory_string(row[0].text), memory_string(row[1].text)};
            next = row[3].integer;
            *APPEND(holds->items, holds->count) = (struct hold){state->row, around};
            sql_query(tx, SQL_LOCK_FIND, VALUES(sql_text(lock.space), sql_text(lock.key)));
            lock_clear(&lock);
        }
        around = next;
    }
}

static void add_waiters_holds(struct transaction *tx, const struct state *state, int depth,
                              struct holds *holds);

struct joiner {
    store_row row;
    int64_t around;
    char *incarnation;
};

static void add_joiners_holds(struct transaction *tx, const struct state *joined, int depth,
                              struct holds *holds)
{
    if (!joined->joined || holds->joiners_left == 0)
        return;
    struct joiner *joiners = NULL;
    size_t count = 0, first = holds->count;
    const struct value *row = sql_query(tx, SQL_JOINS_READ, VALUES(sql_integer(joined->row)));
    for (; row && holds->joiners_left > 0; row = sql_next(tx), holds->joiners_left--)
        *APPEND(joiners, count) =
            (struct joiner){row[0].integer, row[3].integer, memory_string(row[2].text)};
    for (size_t i = 0; i < count; i++) {
        struct state joiner;
        if (state_look(tx, joiners[i].row, &joiner)) {
            if (!state_finished(&joiner) &&
                strcmp(joiner.incarnation, joiners[i].incarnation) == 0) {
                add_holds(tx, &joiner, joiners[i].around, holds);
                add_waiters_holds(tx, &joiner, depth + 1, holds);
            }
            state_clear(&joiner);
        }
        free(joiners[i].incarnation);
    }
    free(joiners);
    for (size_t i = first; i < holds->count; i++)
        holds->items[i].by_join = true;
}

/* A caller that has cancelled its child no longer waits for it. */
static void add_callers_holds(struct transaction *tx, const struct state *child, int depth,
                              struct holds *holds)
{
    struct state caller;
    if (!child->called_within || child->cancel || depth >= MOST_CALLERS ||
        !state_look(tx, child->parent, &caller))
        return;
    if (!state_finished(&caller)) {
        add_holds(tx, &caller, child->called_within, holds);
        add_waiters_holds(tx, &caller, depth + 1, holds);
    }
    state_clear(&caller);
}

/* Adds the holds of all who wait for the instance to end. */
static void add_waiters_holds(struct transaction *tx, const struct state *state, int depth,
                              struct holds *holds)
{
    add_callers_holds(tx, state, depth, holds);
    add_joiners_holds(tx, state, depth, holds);
}

static struct holds blocked_by(struct transaction *tx, const struct state *state, int64_t around,
                               int most_joiners)
{
    struct holds holds = {.joiners_left = most_joiners};
    add_holds(tx, state, around, &holds);
    add_waiters_holds(tx, state, 0, &holds);
    return holds;
}

void deadlock_note_wait(struct transaction *tx, const struct state *state,
                        const struct lock_request *request)
{
    /* A join may be given up while this wait goes on, so what it blocks is not kept. */
    struct holds holds = blocked_by(tx, state, request->around, 0);
    for (size_t i = 0; i < holds.count; i++)
        sql_run(tx, SQL_LOCK_BLOCK_ADD,
                VALUES(sql_integer(state->row),
                       sql_integer(request->record * MOST_BLOCKED + (int64_t)i),
                       sql_integer(holds.items[i].row), sql_integer(holds.items[i].record),
                       sql_text(request->lock.space), sql_text(request->lock.key)));
    free(holds.items);
}

void deadlock_forget_wait(struct transaction *tx, store_row row, int64_t record)
{
    sql_run(tx, SQL_LOCK_BLOCKS_ERASE,
            VALUES(sql_integer(row), sql_integer(record * MOST_BLOCKED),
                   sql_integer((record + 1) * MOST_BLOCKED)));
}

struct search {
    struct transaction *tx;
    const struct state *asker;
    struct holds blocked; /* by the asker's wait */
    struct map open;      /* the keys that are being judged, which count as stuck meanwhile */
    struct map moving;    /* the keys that are known not to be stuck */
    int depth, steps;
};

/* judge_key() and judge_hold() return NULL for what is not stuck. Otherwise they return the rest of
 * a cycle through it, in words, as a new string. */
static char *judge_key(struct search *search, const struct lock *lock);

/* Takes `rest`. */
static char *describe(struct search *search, struct hold hold, const char *key, char *rest)
{
    struct state holder;
    if (!state_look(search->tx, hold.row, &holder)) {
        free(rest);
        return NULL;
    }
    char *text =
        key ? memory_format(", held by \"%s\", which waits for \"%s\"%s", holder.id, key, rest)
        : hold.row == search->asker->row
            ? memory_format(", held by \"%s\"", holder.id)
            : memory_format(", held by \"%s\", which waits for %s \"%s\"", holder.id,
                            hold.by_join ? "the end of" : "its call to", search->asker->id);
    state_clear(&holder);
    free(rest);
    return text;
}

static char *judge_hold(struct search *search, struct hold hold)
{
    for (size_t i = 0; i < search->blocked.count; i++)
        if (search->blocked.items[i].row == hold.row &&
            search->blocked.items[i].record == hold.record)
            return describe(search, search->blocked.items[i], NULL, NULL);

    struct lock awaited = {memory_string(""), memory_string("")};
    char *cycle = NULL;
    while (!cycle && search->steps++ < MOST_STEPS) {
        const struct value *row = sql_query(search->tx, SQL_LOCK_BLOCK_NEXT,
                                            VALUES(sql_integer(hold.row), sql_integer(hold.record),
                                                   sql_text(awaited.space), sql_text(awaited.key)));
        if (!row)
            break;
        lock_clear(&awaited);
        awaited = (struct lock){memory_string(row[0].text), memory_string(row[1].text)};
        char *rest = judge_key(search, &awaited);
        cycle = rest ? describe(search, hold, awaited.key, rest) : NULL;
    }
    lock_clear(&awaited);
    return cycle;
}

static char *judge_holders(struct search *search, const struct lock *lock)
{
    struct transaction *tx = search->tx;
    struct value space = sql_text(lock->space), key = sql_text(lock->key);
    sql_query(tx, SQL_LOCK_FIND, VALUES(space, key));
    struct holds holders = {0};
    const struct value *row = sql_query(
        tx, SQL_LOCK_QUEUE, VALUES(space, key, sql_integer(false), sql_integer(LIMIT_LOCK_SLOTS)));
    for (; row; row = sql_next(tx))
        *APPEND(holders.items, holders.count) = (struct hold){row[0].integer, row[1].integer};
    char *cycle = NULL;
    for (size_t i = 0; i < holders.count && (i == 0 || cycle); i++) {
        free(cycle);
        cycle = judge_hold(search, holders.items[i]);
    }
    free(holders.items);
    return cycle;
}

static char *judge_key(struct search *search, const struct lock *lock)
{
    char *name = memory_format("%s\n%s", lock->space, lock->key), *cycle = NULL;
    if (map_get(&search->open, name)) {
        cycle = memory_string("");
    } else if (!map_get(&search->moving, name) && search->depth < LONGEST_CYCLE) {
        map_put(&search->open, name, search);
        search->depth++;
        cycle = judge_holders(search, lock);
        search->depth--;
        map_remove(&search->open, name);
        if (!cycle)
            map_put(&search->moving, name, search);
    }
    free(name);
    return cycle;
}

/* Returns the rest of the cycle that a wait for the key would close, as a new string, or NULL. */
static char *find_cycle(struct transaction *tx, const struct state *state, int64_t around,
                        const struct lock *lock)
{
    struct search search = {
        .tx = tx, .asker = state, .blocked = blocked_by(tx, state, around, MOST_JOINERS)};
    char *cycle = search.blocked.count ? judge_key(&search, lock) : NULL;
    map_clear(&search.open, NULL);
    map_clear(&search.moving, NULL);
    free(search.blocked.items);
    return cycle;
}

bool deadlock_check(struct transaction *tx, const struct state *state,
                    const struct lock_request *request, struct error *error)
{
    char *cycle = find_cycle(tx, state, request->around, &request->lock);
    bool safe =
        !cycle || error_set(error, ERROR_CONFLICT, "deadlock: \"%s\" would wait for \"%s\"%s",
                            state->id, request->lock.key, cycle);
    free(cycle);
    return safe;
}

bool deadlock_check_join(struct transaction *tx, const struct state *joiner, int64_t around,
                         const struct state *joined, struct error *error)
{
    if (!joined->has_locks)
        return true;
    size_t count;
    struct value instance = sql_integer(joined->row);
    int64_t *waits =
        sql_numbers(tx, SQL_LOCK_REQUESTS_OF,
                    VALUES(instance, sql_integer(LOCK_OF_START), sql_integer(true)), &count);
    bool safe = true;
    for (size_t i = 0; safe && i < count && i < LONGEST_CYCLE; i++) {
        const struct value *row =
            sql_query(tx, SQL_LOCK_REQUEST_READ, VALUES(instance, sql_integer(waits[i])));
        if (!row)
            continue;
        struct lock lock = {memory_string(row[0].text), memory_string(row[1].text)};
        char *cycle = find_cycle(tx, joiner, around, &lock);
        safe =
            !cycle ||
            error_set(error, ERROR_CONFLICT,
                      "deadlock: \"%s\" would wait for the end of \"%s\", which waits for \"%s\"%s",
                      joiner->id, joined->id, lock.key, cycle);
        free(cycle);
        lock_clear(&lock);
    }
    free(waits);
    return safe;
}
