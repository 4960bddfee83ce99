/* What there is to do at each address: detection, and the counts for status and health. */
#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/rules.h"

enum {
    COUNT_UP_TO = 10000,
};

void demand_detect(struct transaction *tx)
{
    struct store_detect *detect = &tx->op->detect;
    struct values bounds = VALUES(sql_integer(detect->count_up_to), sql_integer(tx->now.wall));
    for (const struct value *row = sql_query(tx, SQL_DEMANDS, bounds); row; row = sql_next(tx))
        *APPEND(detect->demands, detect->demand_count) = (struct store_demand){
            .address = sql_address_columns(row),
            .runnable = (int)row[6].integer,
            .apart = (int)row[7].integer,
            .next_due = sql_or(&row[8], NEVER),
        };

    struct values host = VALUES(sql_text(tx->host));
    for (const struct value *row = sql_query(tx, SQL_HOST_HOLDINGS, host); row; row = sql_next(tx))
        *APPEND(detect->held, detect->held_count) =
            (struct store_held){row[0].integer, row[1].integer};

    detect->next_expiry = sql_number(
        tx, SQL_OWNERS_NEXT_EXPIRY,
        VALUES(sql_text(tx->host), sql_text(tx->now.boot), sql_integer(tx->now.lease)), NEVER);
}

static json_int_t add_up(const json_t *counts, const char *key, int64_t more)
{
    json_int_t sum = json_integer_value(json_object_get(counts, key)) + more;
    return sum < COUNT_UP_TO ? sum : COUNT_UP_TO;
}

void demand_count(struct transaction *tx)
{
    json_t *types = tx->op->counts.types = json_object();
    struct values bounds = VALUES(sql_integer(COUNT_UP_TO), sql_integer(tx->now.wall));
    for (const struct value *row = sql_query(tx, SQL_COUNTS, bounds); row; row = sql_next(tx)) {
        const json_t *others = json_object_get(types, row[0].text);
        json_object_set_new(types, row[0].text,
                            json_pack("{s:I,s:I}", "runnable",
                                      add_up(others, "runnable", row[1].integer), "suspended",
                                      add_up(others, "suspended", row[2].integer)));
    }
}
