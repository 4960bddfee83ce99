#include "host/store/sqlite/schema.h"

#include "common/memory.h"
#include "host/store/migration.h"

#include <libgen.h>
#include <stdlib.h>

enum {
    APPLICATION_ID = 0x526f7573, /* "Rous" */
};

#define SORT_IN_MEMORY "PRAGMA temp_store = MEMORY; PRAGMA temp_store_directory = ''"

/* A migration leaves the parsed schema scattered over the heap. Read again, it is compact. */
#define FORGET_SCHEMA "PRAGMA writable_schema = RESET"

static const char *text_of(sqlite3_stmt *query, int column)
{
    return (const char *)sqlite3_column_text(query, column);
}

static int check_version(sqlite3 *db, int version, struct error *refusal)
{
    if (!migration_has_checksum(version)) {
        migration_check_version(version, NULL, refusal);
        return SQLITE_OK;
    }
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(db, MIGRATION_READ_CHECKSUM, -1, &query, NULL);
    if (result != SQLITE_OK)
        return result;
    sqlite3_bind_int(query, 1, version);
    result = sqlite3_step(query);
    if (result == SQLITE_ROW || result == SQLITE_DONE)
        migration_check_version(version, text_of(query, 0), refusal);
    return sqlite3_finalize(query);
}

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
    }
    result = sqlite3_finalize(query);
    if (result != SQLITE_OK || refusal->code != ERROR_NONE)
        return result;
    return check_version(db, *version, refusal);
}

static int check_leases(sqlite3 *db, const char *machine, const struct moment *now,
                        struct error *refusal)
{
    sqlite3_stmt *query = NULL;
    int result = sqlite3_prepare_v2(db, MIGRATION_READ_LEASES, -1, &query, NULL);
    if (result != SQLITE_OK)
        return result;
    sqlite3_bind_text(query, 1, now->boot, -1, SQLITE_STATIC);
    sqlite3_bind_int64(query, 2, now->lease);
    while (refusal->code == ERROR_NONE && sqlite3_step(query) == SQLITE_ROW) {
        struct migration_lease lease = {text_of(query, 0), text_of(query, 1),
                                        sqlite3_column_int64(query, 2)};
        migration_check_lease(lease, machine, refusal);
    }
    return sqlite3_finalize(query);
}

static int inspect_for_migration(sqlite3 *db, const char *machine, const struct moment *now,
                                 int *version, struct error *refusal)
{
    int result = schema_inspect(db, version, refusal);
    if (result != SQLITE_OK || refusal->code != ERROR_NONE || *version != 1 ||
        !migration_check_daemon(machine, refusal))
        return result;
    return check_leases(db, machine, now, refusal);
}

static int apply(sqlite3 *db, int version)
{
    int result = sqlite3_exec(db, migration_to(version)->sqlite, NULL, NULL, NULL);
    if (result != SQLITE_OK || !migration_has_checksum(version))
        return result;
    sqlite3_stmt *insert = NULL;
    result = sqlite3_prepare_v2(db, MIGRATION_ADD_CHECKSUM, -1, &insert, NULL);
    if (result != SQLITE_OK)
        return result;
    sqlite3_bind_int(insert, 1, version);
    sqlite3_bind_text(insert, 2, migration_to(version)->checksum, -1, SQLITE_STATIC);
    sqlite3_step(insert);
    return sqlite3_finalize(insert);
}

static int apply_all(sqlite3 *db, int version)
{
    int result = SQLITE_OK, newest = migration_newest();
    while (result == SQLITE_OK && version < newest)
        result = apply(db, ++version);
    if (result != SQLITE_OK)
        return result;
    char *stamp = memory_format("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                                APPLICATION_ID, newest);
    result = sqlite3_exec(db, stamp, NULL, NULL, NULL);
    free(stamp);
    return result;
}

/* A new index is sorted first, which for a large store takes far more memory than the daemon may
 * use. So a migration sorts in files, on the store's own disk. */
static int sort_in_files(sqlite3 *db)
{
    char *path = memory_string(sqlite3_db_filename(db, "main"));
    char *settings = sqlite3_mprintf("PRAGMA temp_store = FILE; PRAGMA temp_store_directory = %Q",
                                     dirname(path));
    int result = settings ? sqlite3_exec(db, settings, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(settings);
    free(path);
    return result;
}

int schema_migrate(sqlite3 *db, const char *machine, const struct moment *now,
                   struct error *refusal)
{
    /* The first look takes no lock, so a daemon that has to wait does not hold up the others. It
     * has a transaction so that another daemon cannot migrate between its queries. */
    int version = 0, newest = migration_newest();
    int result = sqlite3_exec(db, "BEGIN", NULL, NULL, NULL);
    if (result == SQLITE_OK)
        result = inspect_for_migration(db, machine, now, &version, refusal);
    if (result == SQLITE_OK)
        result = sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    if (result != SQLITE_OK || refusal->code != ERROR_NONE || version == newest)
        return result;

    if (version > 0)
        result = sort_in_files(db);
    if (result == SQLITE_OK)
        result = sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL);
    if (result == SQLITE_OK)
        result = inspect_for_migration(db, machine, now, &version, refusal);
    if (result != SQLITE_OK || refusal->code != ERROR_NONE)
        return result;
    migration_begin(version);
    result = apply_all(db, version);
    migration_end(result == SQLITE_OK);
    sqlite3_db_release_memory(db);
    if (result == SQLITE_OK)
        result = sqlite3_exec(db, SORT_IN_MEMORY "; " FORGET_SCHEMA, NULL, NULL, NULL);
    return result;
}
