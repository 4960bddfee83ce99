/* Locks runnable instances for an owner, and loads them. */
#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/store/rules/caps.h"
#include "host/store/rules/load.h"
#include "host/store/rules/lock.h"
#include "host/store/rules/queue.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/update.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define CLAIM_BYTES ((size_t)32 << 20)
#define SKIPPED_RETRY_MS 50
#define MOST_PARKED 256

static size_t load(struct transaction *tx, const struct state *state)
{
    struct store_claim *claim = &tx->op->claim;
    return load_instance(tx, state, APPEND(claim->loaded, claim->loaded_count));
}

static void set_deadline(const struct transaction *tx, struct state *state)
{
    int64_t timeout = state->timeout ? state->timeout : tx->op->claim.timeout;
    state->deadline = timeout ? tx->now.wall + MIN(timeout, LIMIT_TIME_MS - tx->now.wall) : NEVER;
}

static void lock(struct transaction *tx, struct state *state, int64_t owner)
{
    if (state->fence == 0 || state->deadline == 0)
        set_deadline(tx, state);
    state_execute(state);
    state->at.owner = owner;
    memcpy(state->owner_id, tx->op->claim.owner, ID_SIZE);
    state->fence++;
    state->attempts++;
    state->serial = 0;
    state->claim = tx->op->ticket;
    state_event(tx, state, "loaded", tx->machine);
    update_instance(tx, state);
}

/* A commit that was reported as failed may have taken place. This loads the instances that the same
 * claim locked then. */
static void take_back(struct transaction *tx, int64_t owner)
{
    size_t count;
    store_row *rows = sql_numbers(tx, SQL_CLAIMED,
                                  VALUES(sql_integer(owner), sql_integer(tx->op->ticket)), &count);
    struct state state;
    for (size_t i = 0; i < count && state_read(tx, rows[i], &state); i++) {
        load(tx, &state);
        state_clear(&state);
    }
    free(rows);
}

struct taking {
    int64_t owner, address;
    int64_t wanted; /* how many more the worker has room for */
    int64_t allowed, new_allowed;
    int64_t begun;
    int64_t skipped; /* in the last pass, because another machine had them */
    int64_t parked;  /* delayed starts that came due, and now wait for their locks */
    size_t bytes, room_used;
};

/* Locks the rows of those that will be taken, and fetches what loading them needs. */
static void prefetch(struct transaction *tx, const struct queued *front, size_t count,
                     int64_t wanted)
{
    if (!tx->driver->prefetch || count == 0 || wanted <= 0)
        return;
    store_row *rows = memory_zeroed(3 * count * sizeof *rows), *begun = rows + count,
              *mailed = begun + count;
    for (size_t i = 0; i < count; i++)
        rows[i] = front[i].row;
    sql_prefetch(tx, SQL_INSTANCE_TRY_LOCK, rows, count, VALUES(sql_integer(wanted)));
    store_row *continued = NULL;
    size_t locked = 0, continued_count = 0, begun_count = 0, mailed_count = 0;
    for (size_t i = 0; i < count && locked < (size_t)wanted; i++) {
        const struct value *row =
            sql_query(tx, SQL_INSTANCE_TRY_LOCK, VALUES(sql_integer(rows[i])));
        if (row && row[STATE_ROUNDS].integer > 0)
            *APPEND(continued, continued_count) = rows[i];
        else if (row && row[STATE_FENCE].integer > 0)
            begun[begun_count++] = rows[i];
        if (row && row[STATE_SIGNAL].integer > 0)
            mailed[mailed_count++] = sql_or(&row[STATE_MAILBOX], rows[i]);
        if (row)
            rows[locked++] = rows[i];
    }
    if (tx->op->room)
        sql_prefetch(tx, SQL_LOAD_SIZE, rows, locked,
                     VALUES(EACH_ROW, sql_integer(INSTANCE_ITEM_BYTES)));
    sql_prefetch(tx, SQL_INPUT_READ, rows, locked, VALUES(EACH_ROW));
    sql_prefetch(tx, SQL_MAIL_READ, mailed, mailed_count,
                 VALUES(EACH_ROW, sql_integer(0), sql_integer(LOAD_MAIL)));
    sql_prefetch(tx, SQL_RECORDS_READ, begun, begun_count,
                 VALUES(EACH_ROW, sql_integer(LOAD_RECORD_BYTES)));
    sql_prefetch(tx, SQL_VARIABLES_READ, begun, begun_count,
                 VALUES(EACH_ROW, sql_integer(LOAD_VARIABLES)));
    sql_prefetch(tx, SQL_ROUND_RECORDS_READ, continued, continued_count,
                 VALUES(EACH_ROW, sql_integer(LOAD_RECORD_BYTES)));
    sql_prefetch(tx, SQL_VARIABLES_READ, continued, continued_count,
                 VALUES(EACH_ROW, sql_integer(LOAD_VARIABLES)));
    free(continued);
    free(rows);
}

/* The queue was read without locks, so the instance may have been run and put back since. */
static bool still_there(const struct transaction *tx, const struct state *state,
                        const struct queued *queued, int64_t address)
{
    const struct placement *at = &state->at;
    return at->address == address && state_lane(state) == queued->lane && at->due != NEVER &&
           (!at->timed || at->due <= tx->now.wall) &&
           (!at->machine || strcmp(at->machine, tx->machine) == 0);
}

static bool has_room(struct transaction *tx, struct taking *taking, const struct state *state)
{
    size_t size = tx->op->room ? load_size(tx, state) : 0;
    taking->room_used += size;
    tx->op->needs = taking->room_used > tx->op->room ? size : 0;
    return tx->op->needs == 0;
}

/* A delayed start queues for its lock only now that it is due. */
static bool holds_its_lock(struct transaction *tx, struct state *state)
{
    if (state->lock_key && state->lock_stage == START_LOCK_UNASKED) {
        state_execute(state);
        update_instance(tx, state);
    }
    return state->lock_stage != START_LOCK_QUEUED;
}

/* Returns false if the instance is left for want of room. */
static bool take(struct transaction *tx, struct taking *taking, const struct queued *queued)
{
    struct state state = {0};
    if (!state_try(tx, queued->row, &state) || !still_there(tx, &state, queued, taking->address)) {
        taking->skipped++;
    } else if (!holds_its_lock(tx, &state)) {
        taking->skipped++;
        taking->parked++;
    } else if (has_room(tx, taking, &state)) {
        lock(tx, &state, taking->owner);
        taking->bytes += load(tx, &state);
        taking->wanted--;
        taking->allowed--;
        taking->new_allowed -= queued->lane == LANE_NEW;
        taking->begun += queued->lane == LANE_NEW;
    }
    state_clear(&state);
    return tx->op->needs == 0;
}

/* Takes instances from the front of the queue, and sets `more`. Returns true if the queue must be
 * read again, because those at its front were skipped, or are new ones for which a cap has no more
 * room. */
static bool take_front(struct transaction *tx, struct taking *taking)
{
    struct store_claim *claim = &tx->op->claim;
    enum lane lane = claim->apart ? LANE_APART : LANE_BEGUN;
    bool with_new = !claim->apart && taking->new_allowed > 0;
    int64_t wanted = MIN(taking->wanted, taking->allowed);
    int64_t limit = wanted + 1 + 4 * taking->skipped;
    size_t count;
    struct queued *front = queue_front(tx, taking->address, lane, with_new, limit, &count);
    if (front && front->rank == QUEUE_UNRANKED) {
        free(front);
        claim->more = true;
        if (!queue_rank_timers(tx, taking->address, lane, with_new))
            return false;
        front = queue_front(tx, taking->address, lane, with_new, limit, &count);
    }

    prefetch(tx, front, count, wanted);
    size_t passed = 0;
    bool again = false;
    taking->skipped = 0;
    for (; front && passed < count && taking->allowed > 0; passed++) {
        again = front[passed].lane == LANE_NEW && taking->new_allowed == 0;
        if (again || taking->wanted <= 0 || taking->bytes >= CLAIM_BYTES ||
            taking->parked >= MOST_PARKED || !take(tx, taking, &front[passed]))
            break;
    }
    claim->more = passed < count && taking->allowed > 0;
    free(front);
    return again || (passed == (size_t)limit && taking->allowed > 0);
}

void claim_operation(struct transaction *tx)
{
    struct store_claim *claim = &tx->op->claim;
    const struct value *found = sql_query(tx, SQL_OWNER_FIND, VALUES(sql_text(claim->owner)));
    claim->next_due = NEVER;
    if (!found) {
        error_set(&tx->op->error, ERROR_OWNERSHIP_LOST, "owner %s is gone", claim->owner);
        return;
    }
    struct taking taking = {.owner = found[OWNER_NUMBER].integer,
                            .address = found[OWNER_ADDRESS].integer};
    /* Other machines no longer watch an owner that they have kept, yet may need what it takes now.
     */
    if (found[OWNER_KEPT].integer)
        sql_run(tx, SQL_OWNER_KEEP, VALUES(sql_integer(taking.owner), sql_integer(false)));
    if (tx->op->repeated)
        take_back(tx, taking.owner);

    struct room room = caps_room(tx, taking.address);
    taking.wanted = claim->loaded_count ? 0 : claim->limit;
    taking.allowed = room.running;
    taking.new_allowed = caps_new_allowed(&room);
    while (take_front(tx, &taking))
        continue;
    caps_begin(tx, taking.address, &room, taking.begun);

    claim->next_due = sql_number(
        tx, SQL_NEXT_DUE,
        VALUES(sql_integer(tx->now.wall), sql_text(tx->machine), sql_integer(taking.address)),
        NEVER);
    if (taking.begun && taking.begun == room.rate)
        room = caps_room(tx, taking.address);
    claim->next_due = MIN(claim->next_due, room.rate_opens);
    /* The machine that had the skipped rows locked may not take them, so look again soon. */
    if (taking.skipped > 0)
        claim->next_due = MIN(claim->next_due, tx->now.wall + SKIPPED_RETRY_MS);
}
