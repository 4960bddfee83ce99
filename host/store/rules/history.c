/* Reads an instance's journal, events and variables for a client. */
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/permission.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/tries.h"

#define PAGE_BYTES ((size_t)256 << 10)

static store_row find(struct transaction *tx, const char *id)
{
    struct state state;
    if (!permission_find(tx, id, &state, &tx->op->error))
        return 0;
    store_row row = state.row;
    state_clear(&state);
    return row;
}

static json_t *events_json(struct transaction *tx, store_row instance)
{
    json_t *events = json_array();
    const struct value *row = sql_query(tx, SQL_EVENTS_READ, VALUES(sql_integer(instance)));
    for (; row; row = sql_next(tx))
        json_array_append_new(
            events, json_pack("{s:o,s:o,s:o}", "at", timestamp_json(row[0].integer), "event",
                              text_json(row[1].text), "detail", text_json(row[2].text)));
    return events;
}

void history_read(struct transaction *tx)
{
    struct store_history *history = &tx->op->history;
    struct state state;
    if (!permission_find(tx, history->id, &state, &tx->op->error))
        return;
    store_row instance = state.row;
    size_t bytes = 0;
    const struct value *row =
        sql_query(tx, SQL_RECORDS_PAGE,
                  VALUES(sql_integer(instance), sql_integer(history->after),
                         sql_integer((int64_t)history->limit + 1), sql_integer(PAGE_BYTES)));
    for (; row && history->record_count < (size_t)history->limit && bytes <= PAGE_BYTES;
         row = sql_next(tx)) {
        *APPEND(history->records, history->record_count) =
            (struct record){row[0].integer, sql_blob(&row[1]), sql_blob(&row[2])};
        bytes += row[2].size;
    }
    history->more = row != NULL;
    history->incarnation = memory_string(state.incarnation);
    if (history->after == 0)
        history->events = events_json(tx, instance);
    history->tries = tries_history(tx, &state);
    state_clear(&state);
}

void history_variable(struct transaction *tx)
{
    struct store_get *get = &tx->op->get;
    store_row instance = find(tx, get->id);
    if (!instance)
        return;
    const struct value *row =
        sql_query(tx, SQL_VARIABLE_READ, VALUES(sql_integer(instance), sql_text(get->name)));
    if (row)
        get->value = sql_blob(&row[0]);
    else
        error_set(&tx->op->error, ERROR_NOT_FOUND, "instance \"%s\" has no variable \"%s\"",
                  get->id, get->name);
}
