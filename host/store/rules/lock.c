#include "host/store/rules/lock.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/deadlock.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/notice.h"
#include "host/store/rules/warning.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* A key's row. `holders` is 0 if it has none. */
struct tally {
    int64_t slots, holders, waiters, last_ticket;
};

static struct tally tally_lock(struct transaction *tx, const struct lock *lock)
{
    const struct value *row =
        sql_query(tx, SQL_LOCK_FIND, VALUES(sql_text(lock->space), sql_text(lock->key)));
    if (!row)
        return (struct tally){.slots = lock->slots};
    return (struct tally){row[0].integer, row[1].integer, row[2].integer, row[3].integer};
}

static void tally_write(struct transaction *tx, enum statement statement, const struct lock *lock,
                        const struct tally *tally)
{
    sql_run(tx, statement,
            VALUES(sql_text(lock->space), sql_text(lock->key), sql_integer(tally->slots),
                   sql_integer(tally->holders), sql_integer(tally->waiters),
                   sql_integer(tally->last_ticket)));
}

static bool is_full(const struct tally *tally)
{
    return tally->holders >= tally->slots;
}

static bool check_slots(const struct lock *lock, const struct tally *tally, struct error *error)
{
    return tally->slots == lock->slots ||
           error_set(error, ERROR_CONFLICT,
                     "the lock \"%s\" is in use with %" PRId64 " slot%s, and not %" PRId64,
                     lock->key, tally->slots, tally->slots == 1 ? "" : "s", lock->slots);
}

/* Returns true if the request holds the lock at once. */
static bool add_request(struct transaction *tx, struct state *state,
                        const struct lock_request *request, struct tally *tally)
{
    bool held = !is_full(tally), first = tally->holders == 0;
    tally->holders += held;
    tally->waiters += !held;
    tally->last_ticket++;
    tally_write(tx, first ? SQL_LOCK_ADD : SQL_LOCK_UPDATE, &request->lock, tally);
    sql_run(tx, SQL_LOCK_REQUEST_ADD,
            VALUES(sql_integer(state->row), sql_integer(request->record),
                   sql_text(request->lock.space), sql_text(request->lock.key), sql_integer(!held),
                   sql_integer(tally->last_ticket), sql_integer(request->around),
                   sql_integer(request->attempt), sql_integer(tx->now.wall)));
    struct wait wait = deadlock_wait_for_lock(request);
    if (!held)
        deadlock_note_wait(tx, state, &wait);
    state->has_locks = true;
    return held;
}

static void tell(struct transaction *tx, struct state *state, int64_t record, int64_t attempt,
                 const struct error *error)
{
    struct mail mail = {.kind = MAIL_LOCK,
                        .record = record,
                        .name = memory_format("%" PRId64, attempt),
                        .code = error->code,
                        .data = blob_copy(error->message, strlen(error->message))};
    inbox_deliver(tx, state, mail);
    mail_clear(&mail);
}

/* The instance neither finishes nor is unlocked here, so a notice is all that follows. */
static void write_told(struct transaction *tx, struct state *state)
{
    state_store(tx, state);
    notice_add(tx, state);
    state_clear(state);
}

/* Gives the slot that has just come free to the first waiter. */
static void grant_next(struct transaction *tx, const struct lock *lock)
{
    const struct value *next = sql_query(
        tx, SQL_LOCK_QUEUE,
        VALUES(sql_text(lock->space), sql_text(lock->key), sql_integer(true), sql_integer(1)));
    if (!next)
        return;
    store_row row = next[0].integer;
    int64_t record = next[1].integer, attempt = next[2].integer;
    sql_run(tx, SQL_LOCK_REQUEST_GRANT,
            VALUES(sql_integer(row), sql_integer(record), sql_integer(tx->now.wall)));
    deadlock_forget_wait(tx, row, record);
    struct state state;
    if (!state_read(tx, row, &state))
        return;
    if (record != LOCK_OF_START) {
        tell(tx, &state, record, attempt, &(struct error){0});
    } else {
        state.lock_stage = START_LOCK_HELD;
        if (state.at.status == INSTANCE_IDLE)
            state_execute(&state);
    }
    write_told(tx, &state);
}

void lock_release(struct transaction *tx, store_row row, int64_t record)
{
    struct values request = VALUES(sql_integer(row), sql_integer(record));
    const struct value *found = sql_query(tx, SQL_LOCK_REQUEST_READ, request);
    if (!found)
        return;
    struct lock lock = {memory_string(found[0].text), memory_string(found[1].text)};
    bool waited = found[2].integer;
    struct tally tally = tally_lock(tx, &lock);
    sql_run(tx, SQL_LOCK_REQUEST_ERASE, request);
    if (waited)
        deadlock_forget_wait(tx, row, record);
    else if (tally.waiters > 0)
        grant_next(tx, &lock);
    if (tally.waiters > 0)
        tally.waiters--;
    else
        tally.holders--;
    if (tally.holders > 0)
        tally_write(tx, SQL_LOCK_UPDATE, &lock, &tally);
    else
        sql_run(tx, SQL_LOCK_ERASE, VALUES(sql_text(lock.space), sql_text(lock.key)));
    lock_clear(&lock);
}

/* Releases those of an instance's requests that wait, or those that hold, from a record on. Callers
 * do the waiting ones first, so that a freed slot cannot go to the instance whose state they have
 * in memory. */
static void release_all(struct transaction *tx, store_row row, bool waiting, int64_t from)
{
    size_t count;
    int64_t *records =
        sql_numbers(tx, SQL_LOCK_REQUESTS_OF,
                    VALUES(sql_integer(row), sql_integer(from), sql_integer(waiting)), &count);
    for (size_t i = 0; i < count; i++)
        lock_release(tx, row, records[i]);
    free(records);
}

void lock_leave_scopes(struct transaction *tx, const struct state *state)
{
    if (!state->has_locks)
        return;
    release_all(tx, state->row, true, 1);
    release_all(tx, state->row, false, 1);
}

struct lock lock_of_start(const struct state *state)
{
    return (struct lock){state->lock_space, state->lock_key, state->lock_slots};
}

static struct lock_request request_of_start(const struct state *state)
{
    return (struct lock_request){.lock = lock_of_start(state), .record = LOCK_OF_START};
}

bool lock_check_start(struct transaction *tx, const struct state *state, struct error *error)
{
    struct lock_request request = request_of_start(state);
    struct tally tally = tally_lock(tx, &request.lock);
    if (!check_slots(&request.lock, &tally, error))
        return false;
    struct wait wait = deadlock_wait_for_lock(&request);
    struct error cycle;
    if (!is_full(&tally) || deadlock_find(tx, state, &wait, &cycle) != DEADLOCK_CERTAIN)
        return true;
    *error = cycle;
    return false;
}

/* Nobody can be refused here. An instance that was delayed or retried takes the key's slots as it
 * finds them, and a deadlock is only reported. */
static void queue_start(struct transaction *tx, struct state *state)
{
    struct lock_request request = request_of_start(state);
    struct tally tally = tally_lock(tx, &request.lock);
    struct error error;
    struct wait wait = deadlock_wait_for_lock(&request);
    if (is_full(&tally) && deadlock_find(tx, state, &wait, &error) != DEADLOCK_NONE)
        warning_raise(tx, state, "deadlock", memory_string(error.message));
    bool held = add_request(tx, state, &request, &tally);
    state->lock_stage = held ? START_LOCK_HELD : START_LOCK_QUEUED;
}

static void park(struct state *state)
{
    char *reason = memory_format("waiting for the lock \"%s\"", state->lock_key);
    state->at.status = INSTANCE_IDLE;
    state_explain(state, reason);
    free(reason);
}

void lock_follow(struct transaction *tx, struct state *state)
{
    if (state->has_locks && state_finished(state)) {
        release_all(tx, state->row, true, LOCK_OF_START);
        if (state->at.owner)
            return;
        release_all(tx, state->row, false, LOCK_OF_START);
        state->has_locks = false;
        state->lock_stage = START_LOCK_UNASKED;
    } else if (state->lock_key && state->at.status == INSTANCE_EXECUTING) {
        if (state->lock_stage == START_LOCK_UNASKED)
            queue_start(tx, state);
        if (state->lock_stage == START_LOCK_QUEUED)
            park(state);
    }
}

static bool check_not_held(const struct state *state, const struct lock *lock, struct error *error)
{
    if (!state->lock_key || strcmp(state->lock_key, lock->key) != 0 ||
        strcmp(state->lock_space, lock->space) != 0)
        return true;
    return error_set(error, ERROR_CONFLICT,
                     "the instance was started with the lock \"%s\", and cannot take it again",
                     lock->key);
}

void lock_take(struct transaction *tx, store_row row, const struct lock_request *request)
{
    struct state state;
    if (!state_read(tx, row, &state))
        return;
    struct error answer = {0};
    struct wait wait = deadlock_wait_for_lock(request);
    struct tally tally = tally_lock(tx, &request->lock);
    if (check_not_held(&state, &request->lock, &answer) &&
        check_slots(&request->lock, &tally, &answer) &&
        (!is_full(&tally) || deadlock_check(tx, &state, &wait, &answer)) &&
        !add_request(tx, &state, request, &tally))
        answer.code = ERROR_LOCKED;
    tell(tx, &state, request->record, request->attempt, &answer);
    write_told(tx, &state);
}
