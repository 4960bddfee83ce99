#include "host/store/rules/source.h"

#include "common/limits.h"
#include "common/memory.h"
#include "host/store/rules/rules.h"

#include <stdlib.h>

#define DAY_MS INT64_C(86400000)
#define FORGOTTEN_AT_ONCE 500

char *source_of_files(const struct transaction *tx, const char *type)
{
    return memory_format("%s\t%s", type, tx->machine);
}

static void keep(struct transaction *tx, const char *source)
{
    sql_run(tx, SQL_SOURCE_KEEP, VALUES(sql_text(source), sql_integer(tx->now.wall)));
}

static void forget_some(struct transaction *tx, struct value source)
{
    int64_t first = sql_number(tx, SQL_DELIVERY_FIRST, VALUES(source), 0);
    if (first)
        sql_run(tx, SQL_DELIVERIES_TRIM, VALUES(source, sql_integer(first + FORGOTTEN_AT_ONCE)));
    else
        sql_run(tx, SQL_SOURCE_DELETE, VALUES(source));
}

/* Days are counted one by one, so that an outage or a leap of the clock counts as one. */
void sources_operation(struct transaction *tx)
{
    struct store_sources *sources = &tx->op->sources;
    for (size_t i = 0; i < sources->webhook_count; i++)
        keep(tx, sources->webhooks[i]);
    for (size_t i = 0; i < sources->watched_count; i++) {
        char *source = source_of_files(tx, sources->watched[i]);
        keep(tx, source);
        free(source);
    }
    sql_run(tx, SQL_SOURCES_AGE,
            VALUES(sql_integer(tx->now.wall), sql_integer(tx->now.wall - DAY_MS)));
    const struct value *oldest = sql_query(tx, SQL_SOURCE_OLDEST, NO_VALUES);
    sources->any = oldest != NULL;
    sources->more = oldest && oldest[0].integer >= LIMIT_ABSENT_DAYS;
    if (!sources->more)
        return;
    char *source = memory_string(oldest[1].text);
    forget_some(tx, sql_text(source));
    free(source);
}
