#include "host/store/rules/joins.h"

#include "common/limits.h"
#include "common/memory.h"
#include "host/store/rules/inbox.h"
#include "host/store/rules/permission.h"
#include "host/store/rules/update.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PLACE_SIZE = 48,
};

struct waiter {
    store_row row;
    int64_t record;
    char incarnation[ID_SIZE];
};

static struct waiter waiter_of(store_row row, int64_t record, const char *incarnation)
{
    struct waiter waiter = {.row = row, .record = record};
    snprintf(waiter.incarnation, sizeof(waiter.incarnation), "%s", incarnation ? incarnation : "");
    return waiter;
}

static struct value place_of(char place[PLACE_SIZE], store_row waiter, int64_t record)
{
    snprintf(place, PLACE_SIZE, "%" PRId64 " %" PRId64, waiter, record);
    return sql_text(place);
}

static struct blob *describe_failure(const struct state *ended)
{
    const char *verb = ended->at.status == INSTANCE_FAILED ? "" : "was ";
    char *text = memory_format("instance \"%s\" %s%s%s%s", ended->id, verb,
                               instance_status_name(ended->at.status), ended->reason ? ": " : "",
                               ended->reason ? ended->reason : "");
    struct blob *message = blob_copy(text, strlen(text));
    free(text);
    return message;
}

/* The caller releases its `data`. */
static struct mail outcome_of(const struct state *ended, struct blob *result)
{
    struct mail outcome = {.kind = MAIL_OUTCOME, .name = ended->id};
    if (ended->at.status == INSTANCE_COMPLETED) {
        outcome.data = blob_ref(result);
    } else {
        outcome.code = ERROR_FAILED;
        outcome.sender = (char *)instance_status_name(ended->at.status);
        outcome.data = describe_failure(ended);
    }
    return outcome;
}

static void tell(struct transaction *tx, struct waiter waiter, struct mail outcome)
{
    struct state state;
    if (!state_read(tx, waiter.row, &state))
        return;
    if (strcmp(waiter.incarnation, state.incarnation) == 0 && !state_finished(&state)) {
        outcome.record = waiter.record;
        if (state.has_waits)
            deadlock_forget_wait(tx, state.row, waiter.record);
        inbox_deliver(tx, &state, outcome);
        update_instance(tx, &state);
    }
    state_clear(&state);
}

static bool has_room(struct transaction *tx, const struct state *state)
{
    struct values row = VALUES(sql_integer(state->row));
    if (!state->joined || sql_number(tx, SQL_JOIN_COUNT, row, 0) < LIMIT_JOINS)
        return true;
    sql_run(tx, SQL_JOINS_PRUNE, row);
    return sql_number(tx, SQL_JOIN_COUNT, row, 0) < LIMIT_JOINS;
}

static bool add(struct transaction *tx, struct waiter waiter, const struct wait *wait,
                struct state *state, struct error *error)
{
    if (state->row == waiter.row)
        return error_set(error, ERROR_CONFLICT, "an instance cannot wait for its own end");
    if (state_finished(state)) {
        const struct value *row = sql_query(tx, SQL_RESULT_READ, VALUES(sql_integer(state->row)));
        struct blob *result = row ? sql_blob(&row[0]) : NULL;
        struct mail outcome = outcome_of(state, result);
        tell(tx, waiter, outcome);
        blob_unref(outcome.data);
        blob_unref(result);
        return true;
    }
    if (!has_room(tx, state))
        return error_set(error, ERROR_LIMIT, "at most %d joins can wait for one instance",
                         LIMIT_JOINS);
    if (!deadlock_await_instance(tx, waiter.row, *wait, state->id, error))
        return false;
    char place[PLACE_SIZE];
    sql_run(tx, SQL_JOIN_PUT,
            VALUES(sql_integer(state->row), place_of(place, waiter.row, waiter.record),
                   sql_integer(waiter.row), sql_integer(waiter.record),
                   sql_text(waiter.incarnation)));
    if (!state->joined) {
        state->joined = true;
        update_instance(tx, state);
    }
    return true;
}

bool joins_add(struct transaction *tx, const struct state *waiter, const struct wait *wait,
               const char *id, struct error *error)
{
    struct state state;
    if (!permission_find(tx, id, &state, error))
        return false;
    bool added =
        add(tx, waiter_of(waiter->row, wait->record, waiter->incarnation), wait, &state, error);
    state_clear(&state);
    return added;
}

void joins_remove(struct transaction *tx, const struct state *waiter, int64_t record,
                  const char *id)
{
    struct state state;
    if (!state_find(tx, id, &state, &(struct error){0}))
        return;
    char place[PLACE_SIZE];
    sql_run(tx, SQL_JOIN_ERASE,
            VALUES(sql_integer(state.row), place_of(place, waiter->row, record)));
    state_clear(&state);
}

static void tell_joins(struct transaction *tx, struct state *state, struct mail outcome)
{
    struct values instance = VALUES(sql_integer(state->row));
    struct waiter *waiters = NULL;
    size_t count = 0;
    for (const struct value *row = sql_query(tx, SQL_JOINS_READ, instance); row; row = sql_next(tx))
        *APPEND(waiters, count) = waiter_of(row[0].integer, row[1].integer, row[2].text);
    struct mail again = {.kind = MAIL_OUTCOME, .name = state->id, .code = ERROR_UNAVAILABLE};
    for (size_t i = 0; i < count; i++)
        tell(tx, waiters[i], i * blob_size(outcome.data) < LIMIT_PAYLOAD_BYTES ? outcome : again);
    free(waiters);
    sql_run(tx, SQL_JOINS_DELETE, instance);
    state->joined = false;
}

void joins_tell(struct transaction *tx, struct state *state, struct blob *result)
{
    if (!state->parent && !state->joined)
        return;
    struct mail outcome = outcome_of(state, result);
    const struct value *call =
        state->parent ? sql_query(tx, SQL_CALL_READ, VALUES(sql_integer(state->row))) : NULL;
    if (call)
        tell(tx, waiter_of(state->parent, call[1].integer, call[0].text), outcome);
    if (state->joined)
        tell_joins(tx, state, outcome);
    blob_unref(outcome.data);
}
