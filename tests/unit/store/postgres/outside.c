#include "tests/unit/store/postgres/outside.h"

#include "tests/unit/store/fixture.h"

void outside_open(struct outside *outside, int64_t lease)
{
    *outside = (struct outside){0};
    transaction_prepare(&outside->server, &outside->driver, location, lease);
    do /* with a short lease, a busy machine can lose the transaction */
        transaction_begin(&outside->server, &(struct intent){.writes = true});
    while (!session_wait(&outside->server.session) && !outside->server.session.connection &&
           outside->driver.retry == RETRY_AGAIN);
    cr_assert_eq(outside->driver.trouble.code, ERROR_NONE, "%s", outside->driver.trouble.message);
    outside->connection = outside->server.session.connection;
    cr_assert(PQexitPipelineMode(outside->connection));
}

void outside_close(struct outside *outside)
{
    transaction_destroy(&outside->server);
}

char *outside_ask(struct outside *outside, const char *sql)
{
    PGresult *result = PQexec(outside->connection, sql);
    cr_assert_str_empty(PQresultErrorMessage(result), "%s: %s", sql, PQresultErrorMessage(result));
    char *value = PQntuples(result) > 0 ? memory_string(PQgetvalue(result, 0, 0)) : NULL;
    PQclear(result);
    return value;
}

void outside_run(struct outside *outside, const char *sql)
{
    free(outside_ask(outside, sql));
}
