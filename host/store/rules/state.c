#include "host/store/rules/state.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/utf8.h"

#include <stdlib.h>
#include <string.h>

enum {
    EVENTS_KEPT = 1000,
};

static void copy_id(char id[ID_SIZE], const struct value *value)
{
    if (value->text && value->size < ID_SIZE)
        memcpy(id, value->text, value->size + 1);
}

static bool from_row(struct transaction *tx, const struct value *row, struct state *state)
{
    if (!row)
        return false;
    enum instance_status status;
    struct error unknown;
    if (!row[STATE_ID].text || !row[STATE_STATUS].text ||
        !instance_status_parse(row[STATE_STATUS].text, &status, &unknown))
        return error_set(&tx->driver->trouble, ERROR_UNAVAILABLE,
                         "the store is damaged: an instance has no id or no known status");
    const char *suspension = row[STATE_SUSPENSION].text;
    *state = (struct state){
        .row = row[STATE_NUMBER].integer,
        .id = memory_string(row[STATE_ID].text),
        .parent = row[STATE_PARENT].integer,
        .priority = (int)row[STATE_PRIORITY].integer,
        .origin = (enum origin)row[STATE_ORIGIN].integer,
        .moving = row[STATE_MOVING].integer,
        .at.address = row[STATE_ADDRESS].integer,
        .at.status = status,
        .at.suspension = suspension ? suspension_from_name(suspension) : SUSPENSION_NONE,
        .at.owner = row[STATE_OWNER].integer,
        .at.apart = row[STATE_LANE].integer == LANE_APART,
        .at.machine = row[STATE_MACHINE].size ? memory_string(row[STATE_MACHINE].text) : NULL,
        .at.due = sql_or(&row[STATE_DUE], NEVER),
        .at.timed = row[STATE_TIMED].integer,
        .finished = sql_or(&row[STATE_FINISHED], NEVER),
        .timer = sql_or(&row[STATE_TIMER], NEVER),
        .fence = row[STATE_FENCE].integer,
        .claim = row[STATE_CLAIM].integer,
        .serial = row[STATE_SERIAL].integer,
        .attempts = row[STATE_ATTEMPTS].integer,
        .crashed = row[STATE_CRASHED].integer,
        .signal = row[STATE_SIGNAL].integer,
        .stored_signal = row[STATE_SIGNAL].integer,
        .cancel = row[STATE_CANCEL].integer,
        .suspend = row[STATE_SUSPEND].integer,
        .unload = row[STATE_UNLOAD].integer,
        .unread = row[STATE_UNREAD].integer,
        .unread_bytes = row[STATE_UNREAD_BYTES].integer,
        .last_event = row[STATE_LAST_EVENT].integer,
        .waiting_for = memory_string(row[STATE_WAITING_FOR].text),
        .reason = memory_string(row[STATE_REASON].text),
    };
    state->stored = state->at;
    copy_id(state->incarnation, &row[STATE_INCARNATION]);
    copy_id(state->owner_id, &row[STATE_OWNER_ID]);
    return true;
}

static bool read_with(struct transaction *tx, enum statement statement, struct value name,
                      struct state *state)
{
    return from_row(tx, sql_query(tx, statement, VALUES(name)), state);
}

bool state_read(struct transaction *tx, store_row row, struct state *state)
{
    return read_with(tx, tx->changing ? SQL_INSTANCE_LOCK : SQL_INSTANCE_READ, sql_integer(row),
                     state);
}

bool state_look(struct transaction *tx, store_row row, struct state *state)
{
    return read_with(tx, SQL_INSTANCE_READ, sql_integer(row), state);
}

bool state_try(struct transaction *tx, store_row row, struct state *state)
{
    return read_with(tx, SQL_INSTANCE_TRY_LOCK, sql_integer(row), state);
}

bool state_find(struct transaction *tx, const char *id, struct state *state, struct error *error)
{
    if (read_with(tx, tx->changing ? SQL_INSTANCE_FIND_LOCK : SQL_INSTANCE_FIND, sql_text(id),
                  state))
        return true;
    error_set(error, ERROR_NOT_FOUND, "there is no instance \"%s\"", id);
    return false;
}

void state_clear(struct state *state)
{
    free(state->id);
    free(state->at.machine);
    free(state->waiting_for);
    free(state->reason);
    *state = (struct state){0};
}

bool state_finished(const struct state *state)
{
    return instance_status_finished(state->at.status);
}

/* One that is runnable at once is not `timed`, so that setting the clock back cannot delay it. */
static void queue(struct state *state, int64_t now)
{
    struct placement *at = &state->at;
    bool was_ready = at->due != NEVER && !at->timed;
    if (at->owner || (at->status != INSTANCE_EXECUTING && at->status != INSTANCE_IDLE)) {
        at->due = NEVER;
        at->timed = false;
    } else if (at->status == INSTANCE_IDLE || state->timer != NEVER) {
        at->due = state->timer;
        at->timed = true;
    } else if (!was_ready) {
        at->due = at->due < now ? at->due : now;
        at->timed = false;
    }
}

_Static_assert(QUEUE_UNRANKED < -LIMIT_PRIORITY, "unranked timers come first");

enum lane state_lane(const struct state *state)
{
    if (state->fence == 0)
        return LANE_NEW;
    return state->at.apart ? LANE_APART : LANE_BEGUN;
}

static int64_t rank(const struct state *state)
{
    return state->at.timed && state->priority ? QUEUE_UNRANKED : -state->priority;
}

struct row {
    struct value columns[STATE_COLUMNS];
};

static struct row to_row(const struct transaction *tx, const struct state *state)
{
    const struct placement *at = &state->at;
    return (struct row){{
        [STATE_NUMBER] = sql_integer(state->row),
        [STATE_UPDATED] = sql_integer(tx->now.wall),
        [STATE_INCARNATION] = sql_text(state->incarnation),
        [STATE_MOVING] = sql_optional(state->moving, 0),
        [STATE_TIMER] = sql_optional(state->timer, NEVER),
        [STATE_FENCE] = sql_integer(state->fence),
        [STATE_CLAIM] = sql_integer(state->claim),
        [STATE_SERIAL] = sql_integer(state->serial),
        [STATE_ATTEMPTS] = sql_integer(state->attempts),
        [STATE_CRASHED] = sql_integer(state->crashed),
        [STATE_SIGNAL] = sql_integer(state->signal),
        [STATE_CANCEL] = sql_integer(state->cancel),
        [STATE_SUSPEND] = sql_integer(state->suspend),
        [STATE_UNLOAD] = sql_integer(state->unload),
        [STATE_UNREAD] = sql_integer(state->unread),
        [STATE_UNREAD_BYTES] = sql_integer(state->unread_bytes),
        [STATE_LAST_EVENT] = sql_integer(state->last_event),
        [STATE_WAITING_FOR] = sql_text(state->waiting_for),
        [STATE_REASON] = sql_text(state->reason),
        [STATE_ADDRESS] = sql_integer(at->address),
        [STATE_STATUS] = sql_text(instance_status_name(at->status)),
        [STATE_SUSPENSION] = sql_text(suspension_name(at->suspension)),
        [STATE_OWNER] = sql_optional(at->owner, 0),
        [STATE_LANE] = sql_integer(state_lane(state)),
        [STATE_DUE] = sql_optional(at->due, NEVER),
        [STATE_TIMED] = sql_integer(at->timed),
        [STATE_RANK] = sql_integer(rank(state)),
        [STATE_MACHINE] = sql_text(at->machine ? at->machine : ""),
        [STATE_FINISHED] = sql_optional(state->finished, NEVER),
        [STATE_ID] = sql_text(state->id),
        [STATE_PARENT] = sql_optional(state->parent, 0),
        [STATE_PRIORITY] = sql_integer(state->priority),
        [STATE_ORIGIN] = sql_integer(state->origin),
        [STATE_OWNER_ID] = sql_text(at->owner ? state->owner_id : NULL),
    }};
}

bool state_add(struct transaction *tx, struct state *state)
{
    id_random(state->incarnation);
    state->finished = state->at.due = NEVER;
    queue(state, tx->now.wall);
    state->stored = state->at;
    struct row row = to_row(tx, state);
    state->row = sql_insert(tx, SQL_INSTANCE_ADD, (struct values){row.columns, STATE_COLUMNS});
    return state->row != 0;
}

static bool same_placement(const struct placement *a, const struct placement *b)
{
    return a->address == b->address && a->status == b->status && a->suspension == b->suspension &&
           a->owner == b->owner && a->apart == b->apart && a->due == b->due &&
           a->timed == b->timed && a->machine == b->machine;
}

void state_store(struct transaction *tx, struct state *state)
{
    queue(state, tx->now.wall);
    struct row row = to_row(tx, state);
    sql_run(tx,
            same_placement(&state->at, &state->stored) ? SQL_INSTANCE_UPDATE : SQL_INSTANCE_MOVE,
            (struct values){row.columns, STATE_COLUMNS});
}

void state_execute(struct state *state)
{
    state->at.status = INSTANCE_EXECUTING;
    state->at.suspension = SUSPENSION_NONE;
    state->timer = NEVER;
    free(state->waiting_for);
    state->waiting_for = NULL;
    state_explain(state, NULL);
}

void state_suspend(struct transaction *tx, struct state *state, enum suspension suspension,
                   const char *reason)
{
    state->at.status = INSTANCE_SUSPENDED;
    state->at.suspension = suspension;
    state->suspend = false;
    state_explain(state, reason);
    state_event(tx, state, "suspended", reason);
}

/* A new string that ends between two characters. */
static char *shortened(const char *text)
{
    char *copy = memory_string(text);
    if (copy)
        copy[utf8_prefix(copy, LIMIT_REASON_BYTES)] = '\0';
    return copy;
}

void state_explain(struct state *state, const char *reason)
{
    free(state->reason);
    state->reason = shortened(reason);
}

void state_event(struct transaction *tx, struct state *state, const char *event, const char *detail)
{
    char *kept = shortened(detail);
    int64_t number = ++state->last_event;
    sql_run(tx, SQL_EVENT_ADD,
            VALUES(sql_integer(state->row), sql_integer(number), sql_integer(tx->now.wall),
                   sql_text(event), sql_text(kept)));
    free(kept);
    if (number > EVENTS_KEPT)
        sql_run(tx, SQL_EVENT_ERASE,
                VALUES(sql_integer(state->row), sql_integer(number - EVENTS_KEPT)));
}
