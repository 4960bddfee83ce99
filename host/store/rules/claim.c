/* Locks runnable instances for an owner, and loads them. */
#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/rules.h"

#include <stdlib.h>

#define CLAIM_BYTES ((size_t)32 << 20)

/* These return the bytes that they loaded. */

static size_t load_journal(struct transaction *tx, store_row row, struct instance *instance)
{
    size_t bytes = 0;
    const struct value *found =
        sql_query(tx, SQL_RECORDS_READ, VALUES(sql_integer(row), sql_integer(0)));
    for (; found; found = sql_next(tx)) {
        *APPEND(instance->records, instance->record_count) =
            (struct record){found[0].integer, sql_blob(&found[1]), sql_blob(&found[2])};
        bytes += found[1].size + found[2].size;
    }
    found = sql_query(tx, SQL_VARIABLES_READ, VALUES(sql_integer(row)));
    for (; found; found = sql_next(tx)) {
        *APPEND(instance->variables, instance->variable_count) =
            (struct variable){memory_string(found[0].text), sql_blob(&found[1])};
        bytes += found[1].size;
    }
    return bytes;
}

static size_t load(struct transaction *tx, const struct state *state)
{
    struct store_claim *claim = &tx->op->claim;
    struct store_loaded *loaded = APPEND(claim->loaded, claim->loaded_count);
    *loaded = (struct store_loaded){
        .row = state->row,
        .fence = state->fence,
        .signal = state->signal,
        .instance.id = memory_string(state->id),
        .instance.incarnation = memory_string(state->incarnation),
        .instance.input = sql_payload(tx, SQL_INPUT_READ, state->row),
        .instance.cancelled = state->cancel != 0,
        .instance.crashed = state->crashed,
    };
    struct instance *instance = &loaded->instance;
    instance->mail = inbox_read(tx, state, 0, &instance->mail_count);
    size_t bytes = blob_size(instance->input) + (size_t)state->unread_bytes;
    /* Only a run writes a journal or variables. */
    return state->fence > 1 ? bytes + load_journal(tx, state->row, instance) : bytes;
}

static void lock(struct transaction *tx, struct state *state, int64_t owner)
{
    state_execute(state);
    state->at.owner = owner;
    state->fence++;
    state->attempts++;
    state->serial = 0;
    state->claim = tx->op->ticket;
    state_event(tx, state, "loaded", tx->machine);
    state_write(tx, state);
}

/* Loads `rows` in order, locking those that `owner` does not hold yet. Returns how many. */
static size_t take(struct transaction *tx, const store_row *rows, size_t count, int64_t owner)
{
    size_t bytes = 0;
    size_t taken = 0;
    struct state state;
    for (; taken < count && state_read(tx, rows[taken], &state); taken++) {
        bool held = state.at.owner == owner;
        if (!held && (bytes >= CLAIM_BYTES || taken >= (size_t)tx->op->claim.limit)) {
            state_clear(&state);
            break;
        }
        if (!held)
            lock(tx, &state, owner);
        bytes += load(tx, &state);
        state_clear(&state);
    }
    return taken;
}

/* A commit that was reported as failed may have taken place. Those instances are this claim's. */
static void take_back(struct transaction *tx, int64_t owner)
{
    size_t count;
    store_row *rows = sql_numbers(tx, SQL_CLAIMED,
                                  VALUES(sql_integer(owner), sql_integer(tx->op->ticket)), &count);
    take(tx, rows, count, owner);
    free(rows);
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
    int64_t owner = found[0].integer;
    struct value address = found[1];
    struct value now = sql_integer(tx->now.wall);
    if (tx->repeats)
        take_back(tx, owner);

    bool fresh = claim->loaded_count == 0;
    size_t count;
    store_row *rows = sql_numbers(
        tx, SQL_RUNNABLE,
        VALUES(address, sql_integer(claim->apart), now, sql_integer((int64_t)claim->limit + 1)),
        &count);
    claim->more = count > (fresh ? take(tx, rows, count, owner) : 0);
    claim->next_due = sql_number(tx, SQL_NEXT_DUE, VALUES(address, now), NEVER);
    free(rows);
}
