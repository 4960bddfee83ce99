#include "host/store/rules/purge.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/folder.h"
#include "host/store/rules/notice.h"
#include "host/store/rules/rules.h"

#include <stdlib.h>

enum {
    COUNTED_AT_ONCE = 1000,
    DELETED_AT_ONCE = 100,
    BATCH_MS = 3, /* a count cannot bound the time, since instances vary so much in size */
};

enum finished_column {
    FINISHED_AT,
    FINISHED_NUMBER,
    FINISHED_STATUS,
    FINISHED_ID,
    FINISHED_MACHINE,
    FINISHED_OWNER,
    FINISHED_MAILBOX,
};

static void delete_rows(struct transaction *tx, const struct state *state, enum statement statement)
{
    bool in_mailbox = statement == SQL_MAIL_DELETE || statement == SQL_DEDUPES_DELETE ||
                      statement == SQL_QUESTIONS_DELETE;
    sql_run(tx, statement, VALUES(sql_integer(in_mailbox ? state_mailbox(state) : state->row)));
}

void purge_instance(struct transaction *tx, const struct state *state)
{
    delete_rows(tx, state, SQL_INSTANCE_DELETE);
#define X(NAME, ...) delete_rows(tx, state, SQL_##NAME##_DELETE);
    TABLES_OF_AN_INSTANCE(X)
#undef X
    notice_add(tx, state);
    folder_abandon(tx, state);
}

static struct store_cursor next_address(struct transaction *tx, int64_t after)
{
    struct values values = VALUES(sql_integer(after), sql_text(tx->op->purge.type));
    return (struct store_cursor){.address = sql_number(tx, SQL_ADDRESS_NEXT, values, 0)};
}

/* Makes a state that has only the fields that deleting needs. */
static struct state state_of(const struct value *row)
{
    struct state state = {
        .row = row[FINISHED_NUMBER].integer,
        .id = memory_string(row[FINISHED_ID].text),
        .at.finished = row[FINISHED_AT].integer,
        .at.machine = row[FINISHED_MACHINE].size ? memory_string(row[FINISHED_MACHINE].text) : NULL,
        .at.owner = row[FINISHED_OWNER].integer,
        .at.mailbox = row[FINISHED_MAILBOX].integer,
        .at.due = NEVER,
    };
    instance_status_parse(row[FINISHED_STATUS].text, &state.at.status, &(struct error){0});
    return state;
}

static struct state *find_finished(struct transaction *tx, size_t limit, size_t *count)
{
    const struct store_purge *purge = &tx->op->purge;
    const struct store_cursor *from = &purge->next;
    struct state *found = NULL;
    const struct value *row = sql_query(
        tx, purge->dry_run ? SQL_FINISHED_READ : SQL_FINISHED_LOCK,
        VALUES(sql_integer(from->address), sql_integer(from->finished), sql_integer(from->row),
               sql_integer(purge->before), sql_integer((int64_t)limit)));
    for (*count = 0; row; row = sql_next(tx))
        *APPEND(found, *count) = state_of(row);
    return found;
}

static void take(struct transaction *tx, const struct state *state)
{
    struct store_purge *purge = &tx->op->purge;
    purge->next.finished = state->at.finished;
    purge->next.row = state->row;
    if (!state_finished(state) || (purge->by_status && state->at.status != purge->status))
        return;
    /* A terminated instance keeps its locks until its run has ended. */
    if (state->at.owner &&
        sql_query(tx, SQL_LOCK_REQUESTS_OF,
                  VALUES(sql_integer(state->row), sql_integer(LOCK_OF_START), sql_integer(false))))
        return;
    purge->purged++;
    if (!purge->dry_run)
        purge_instance(tx, state);
}

void purge_operation(struct transaction *tx)
{
    struct store_purge *purge = &tx->op->purge;
    purge->next = purge->after.address ? purge->after : next_address(tx, 0);
    if (!purge->next.address)
        return;
    size_t limit = purge->dry_run ? COUNTED_AT_ONCE : DELETED_AT_ONCE, count, taken = 0;
    struct state *found = find_finished(tx, limit, &count);
    int64_t deadline = clock_monotonic() + BATCH_MS;
    while (taken < count && (taken == 0 || clock_monotonic() < deadline))
        take(tx, &found[taken++]);
    if (taken == count && count < limit)
        purge->next = next_address(tx, purge->next.address);
    for (size_t i = 0; i < count; i++)
        state_clear(&found[i]);
    free(found);
}
