#include "host/store/postgres/space.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>

enum {
    LARGE_WRITE_BYTES = 64 << 10,
    VACUUM_PAUSE_MS = 5000,
};

/* Each row of the reserve takes one page. The migration gives it the same number of rows. */
#define FILL_RESERVE                                                                               \
    "INSERT INTO \"%s\".reserve SELECT ''"                                                         \
    " FROM generate_series(1, 64 - (SELECT count(*) FROM \"%s\".reserve))"

static const char tables_with_large_values[] =
    "SELECT string_agg(c.oid::regclass::text, ', ')"
    " FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace"
    " WHERE nspname = ?1 AND relkind = 'r' AND pg_relation_size(nullif(reltoastrelid, 0)) > 0";

/* What the driver says of the transaction that failed. */
struct failure {
    struct error trouble;
    enum retry retry;
    enum fault fault;
};

/* A session sends nothing while its driver has trouble, so that is put aside meanwhile. */
static struct failure put_aside(struct driver *driver)
{
    struct failure failure = {driver->trouble, driver->retry, driver->fault};
    driver->trouble.code = ERROR_NONE;
    return failure;
}

static void put_back(struct driver *driver, const struct failure *failure)
{
    driver->trouble = failure->trouble;
    driver->retry = failure->retry;
    driver->fault = failure->fault;
}

/* Runs the script and frees it. Returns whether it succeeded. */
static bool attempt(struct session *session, char *script)
{
    struct failure failure = put_aside(session->driver);
    bool done = session->connection && session_script(session, script);
    put_back(session->driver, &failure);
    free(script);
    return done;
}

void server_space_release(struct server_space *space, struct session *session, const char *schema)
{
    if (!space->released)
        space->released = attempt(session, memory_format("TRUNCATE \"%s\".reserve", schema));
}

void server_space_refill(struct server_space *space, struct session *session, const char *schema)
{
    /* An insert that does not fit holds what room there was, which is all that a reserve is for. */
    if (space->released)
        attempt(session, memory_format(FILL_RESERVE, schema, schema));
    space->released = false;
}

static void vacuum(struct session *session, const char *schema)
{
    struct failure failure = put_aside(session->driver);
    struct grid tables = {0};
    if (session->connection)
        session_say(session, tables_with_large_values, VALUES(sql_text(schema)), &tables);
    /* Without the indexes' entries gone too, no page counts as empty, and the files do not shrink.
     */
    if (session_wait(session) && tables.rows > 0 && tables.values[0].text)
        attempt(session,
                memory_format("VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) %s", tables.values[0].text));
    grid_clear(&tables);
    put_back(session->driver, &failure);
}

void server_space_recover(struct server_space *space, struct session *session, const char *schema)
{
    if (!session->connection)
        return;
    if (session->sent >= LARGE_WRITE_BYTES || clock_monotonic() >= space->next_vacuum) {
        server_space_release(space, session, schema);
        vacuum(session, schema);
        space->next_vacuum = clock_monotonic() + VACUUM_PAUSE_MS;
    }
    server_space_refill(space, session, schema);
}
