#include "tests/unit/store/postgres/outside.h"

#include "tests/unit/store/fixture.h"

#include <string.h>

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

json_t *outside_plan(struct outside *outside, const char *text)
{
    struct command *command = command_new(text);
    PGresult *prepared = PQprepare(outside->connection, "checked", command->text,
                                   command->parameters, command->types);
    cr_assert_str_empty(PQresultErrorMessage(prepared), "%s: %s", text,
                        PQresultErrorMessage(prepared));
    PQclear(prepared);
    char nulls[MOST_PARAMETERS * sizeof ",NULL"] = "", *end = nulls;
    for (int i = 0; i < command->parameters; i++)
        end = stpcpy(end, i ? ",NULL" : "(NULL");
    char *explain =
        memory_format("EXPLAIN (FORMAT JSON) EXECUTE checked%s%s", nulls, *nulls ? ")" : "");
    char *answer = outside_ask(outside, explain);
    json_t *plan = json_loads(answer, 0, NULL);
    cr_assert(plan);
    json_t *top = json_incref(json_object_get(json_array_get(plan, 0), "Plan"));
    outside_run(outside, "DEALLOCATE checked");
    json_decref(plan);
    free(answer);
    free(explain);
    command_free(command);
    return top;
}
