#include "host/store/sqlite/schema.h"

#include "common/memory.h"

#include <stdlib.h>

enum {
    APPLICATION_ID = 0x526f7573, /* "Rous" */
};

/* The files of migrations/, in order. A store's version is the number that it has had. */
static const char *const migrations[] = {
#include "sqlite/migrations.inc"
};

static const int newest = COUNT_OF(migrations);

int schema_inspect(sqlite3 *db, int *version, struct error *refusal)
{
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(db,
                                    "SELECT application_id, user_version,"
                                    " EXISTS (SELECT 1 FROM sqlite_schema)"
                                    " FROM pragma_application_id, pragma_user_version",
                                    -1, &query, NULL);
    if (result != SQLITE_OK)
        return result;
    if (sqlite3_step(query) == SQLITE_ROW) {
        int application = sqlite3_column_int(query, 0);
        *version = sqlite3_column_int(query, 1);
        bool empty = application == 0 && *version == 0 && !sqlite3_column_int(query, 2);
        if (!empty && (application != APPLICATION_ID || *version < 1))
            error_set(refusal, ERROR_INVALID, "it is another program's database");
        else if (*version > newest)
            error_set(refusal, ERROR_INVALID,
                      "it is from a newer Rouse: its version is %d, and this one reads up to %d",
                      *version, newest);
    }
    return sqlite3_finalize(query);
}

int schema_migrate(sqlite3 *db, struct error *refusal)
{
    int version = 0;
    int result = schema_inspect(db, &version, refusal);
    if (result != SQLITE_OK || version >= newest)
        return result;

    result = sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL);
    if (result == SQLITE_OK)
        result = schema_inspect(db, &version, refusal);
    if (refusal->code != ERROR_NONE)
        return result;
    for (; result == SQLITE_OK && version < newest; version++)
        result = sqlite3_exec(db, migrations[version], NULL, NULL, NULL);
    if (result != SQLITE_OK)
        return result;
    char *stamp = memory_format("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                                APPLICATION_ID, newest);
    result = sqlite3_exec(db, stamp, NULL, NULL, NULL);
    free(stamp);
    return result;
}
