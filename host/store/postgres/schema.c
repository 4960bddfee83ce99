#include "host/store/postgres/schema.h"

#include "common/memory.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>

/* The files of migrations/, in order. A store's version is the number that it has had. */
static const char *const migrations[] = {
#include "postgres/migrations.inc"
};

static const int newest = COUNT_OF(migrations);

struct found {
    bool schema;
    int version; /* 0 for a schema that is empty or missing */
};

static int read_version(struct session *session)
{
    struct grid grid = {0};
    session_say(session, "SELECT version FROM rouse_version", NO_VALUES, &grid);
    int version = session_wait(session) && grid.rows > 0 ? (int)grid.values[0].integer : 0;
    grid_clear(&grid);
    return version;
}

static bool inspect(struct session *session, const struct schema *schema, struct found *found)
{
    struct grid grid = {0};
    session_say(
        session,
        "SELECT has_schema_privilege(n.oid, 'USAGE'),"
        " EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = 'rouse_version'),"
        " EXISTS (SELECT FROM pg_depend WHERE refclassid = 'pg_namespace'::regclass"
        "  AND refobjid = n.oid AND classid = 'pg_class'::regclass)"
        " FROM pg_namespace n WHERE nspname = ?1",
        VALUES(sql_text(schema->name)), &grid);
    session_wait(session);
    const struct value *row = grid_row(&grid, 0);
    if (row && !row[0].integer)
        session_fail(session, ERROR_UNAVAILABLE, "permission denied for schema %s", schema->name);
    *found = (struct found){row != NULL, row && row[1].integer ? read_version(session) : 0};
    if (row && row[2].integer && found->version < 1)
        session_fail(session, ERROR_INVALID, "the schema %s has another program's tables",
                     schema->name);
    if (found->version > newest)
        session_fail(session, ERROR_INVALID,
                     "it is from a newer Rouse: its version is %d, and this one reads up to %d",
                     found->version, newest);
    if (found->version == 0 && schema->must_exist)
        session_fail(session, ERROR_INVALID, "there is no store in the schema %s", schema->name);
    grid_clear(&grid);
    return !session_troubled(session);
}

static void migrate(struct session *session, const struct schema *schema)
{
    struct found found;
    session_script(session, "SET LOCAL lock_timeout = '1min'");
    session_say(session, "SELECT pg_advisory_xact_lock(?1)", VALUES(sql_integer(schema->gate)),
                NULL);
    /* A wait for that lock does not refresh what this process knows of schemas. Taking this does.
     */
    session_script(session, "SELECT FROM pg_attrdef LIMIT 0");
    if (!inspect(session, schema, &found))
        return;
    char *create = memory_format("CREATE SCHEMA \"%s\"", schema->name);
    if (!found.schema)
        session_script(session, create);
    free(create);
    for (int version = found.version; version < newest; version++)
        session_script(session, migrations[version]);
    session_say(session, "UPDATE rouse_version SET version = ?1", VALUES(sql_integer(newest)),
                NULL);
}

void schema_provide(struct session *session, const struct schema *schema)
{
    struct found found;
    if (inspect(session, schema, &found) && found.version < newest)
        migrate(session, schema);
}
