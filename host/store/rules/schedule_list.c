#include "host/store/rules/schedule_list.h"
#include "host/store/rules/permission.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/schedule_row.h"

#include <stdlib.h>
#include <string.h>

enum {
    LISTED_AT_ONCE = 100,
};

enum schedule_column {
    SCHEDULE_TYPE,
    SCHEDULE_NAME,
    SCHEDULE_LAST_DUE,
    SCHEDULE_LAST_SUCCESS,
    SCHEDULE_SKIPPED,
    SCHEDULE_LAST_ID,
    SCHEDULE_LAST_STATUS,
    SCHEDULE_PAUSED,
    SCHEDULE_OUTCOMES,
    SCHEDULE_DEFINITION,
};

static void add_row(json_t *types, const struct value *row)
{
    const char *type = row[SCHEDULE_TYPE].text;
    if (!json_object_get(types, type))
        json_object_set_new(types, type, json_object());
    json_object_set_new(json_object_get(types, type), row[SCHEDULE_NAME].text,
                        json_pack("{so so so so sI sb so ss*}", "last_due",
                                  timestamp_json(sql_or(&row[SCHEDULE_LAST_DUE], NEVER)),
                                  "last_success",
                                  timestamp_json(sql_or(&row[SCHEDULE_LAST_SUCCESS], NEVER)),
                                  "last_instance", text_json(row[SCHEDULE_LAST_ID].text),
                                  "last_status", text_json(row[SCHEDULE_LAST_STATUS].text),
                                  "skipped", (json_int_t)row[SCHEDULE_SKIPPED].integer, "paused",
                                  row[SCHEDULE_PAUSED].integer != 0, "outcomes",
                                  schedule_row_outcomes(&row[SCHEDULE_OUTCOMES]), "definition",
                                  row[SCHEDULE_DEFINITION].text));
}

/* Returns a new object with the earliest `due` of each type that has added schedules, in order. */
static json_t *added_types(struct transaction *tx)
{
    json_t *types = json_object();
    const char *type = "";
    for (const struct value *row;
         (row = sql_query(tx, SQL_ADDED_NEXT_TYPE, VALUES(sql_text(type))));) {
        json_object_set_new(types, row[0].text, json_integer(row[1].integer));
        type = json_object_iter_key(json_object_iter_at(types, row[0].text));
    }
    return types;
}

void schedule_due_types(struct transaction *tx)
{
    struct store_due_types *due = &tx->op->due_types;
    due->types = added_types(tx);
    if (json_object_size(due->types) > 0)
        due->zones = sql_pairs(tx, SQL_ZONES_READ, NO_VALUES);
}

static bool is_wanted(const struct store_op *op, const char *type)
{
    return (!op->schedules.type || strcmp(op->schedules.type, type) == 0) &&
           permission_has(op, RIGHT_READ, type);
}

/* A page ends at a type and a name with a tab between them, which neither can contain. */
static void list_added(struct transaction *tx)
{
    struct store_schedules *list = &tx->op->schedules;
    char *after_type = memory_string(list->after ?: ""), *rest = after_type;
    strsep(&rest, "\t");
    json_t *types = added_types(tx), *due;
    const char *type;
    int room = LISTED_AT_ONCE;
    json_object_foreach (types, type, due) {
        int order = strcmp(type, after_type);
        if (room == 0 || order < 0 || !is_wanted(tx->op, type))
            continue;
        const struct value *row = sql_query(
            tx, SQL_ADDED_PAGE,
            VALUES(sql_text(type), sql_text(order == 0 && rest ? rest : ""), sql_integer(room)));
        for (; row; row = sql_next(tx)) {
            add_row(list->types, row);
            if (--room == 0)
                list->next = memory_format("%s\t%s", type, row[SCHEDULE_NAME].text);
        }
    }
    json_decref(types);
    free(after_type);
}

void schedule_list(struct transaction *tx)
{
    struct store_schedules *list = &tx->op->schedules;
    list->types = json_object();
    const struct value *row = NULL;
    if (list->name)
        row = sql_query(tx, SQL_SCHEDULE_READ, VALUES(sql_text(list->type), sql_text(list->name)));
    else if (!list->after)
        row = sql_query(tx, SQL_SCHEDULES_READ, NO_VALUES);
    for (; row; row = sql_next(tx))
        if (is_wanted(tx->op, row[SCHEDULE_TYPE].text))
            add_row(list->types, row);
    if (!list->name)
        list_added(tx);
}

json_t *schedule_successes(struct transaction *tx)
{
    json_t *list = json_array();
    const struct value *row = sql_query(tx, SQL_SCHEDULES_READ, NO_VALUES);
    for (; row; row = sql_next(tx)) {
        int64_t success = row[SCHEDULE_LAST_SUCCESS].integer;
        json_array_append_new(list,
                              json_pack("{so so so}", "type", text_json(row[SCHEDULE_TYPE].text),
                                        "name", text_json(row[SCHEDULE_NAME].text), "last_success",
                                        success ? json_integer(success) : json_null()));
    }
    return list;
}
