#include "host/store/sqlite/sqlite.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/memory.h"
#include "host/store/sqlite/blob_head.h"
#include "host/store/sqlite/connection.h"
#include "host/store/sqlite/joined_writes.h"
#include "host/store/sqlite/space.h"
#include "host/store/sqlite/statements.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MOST_COLUMNS = STATE_COLUMNS, /* no row is wider than an instance's */
    PATIENCE_MS = 2000,
    HURRIED_PATIENCE_MS = 100,
    RESTING_CACHE_BYTES = 64 << 10, /* enough for the pages that an idle daemon reads */
};

enum control {
    BEGIN_READ,
    BEGIN_WRITE,
    COMMIT,
    CONTROL_COUNT,
};

static const char *const controls[] = {
    [BEGIN_READ] = "BEGIN",
    [BEGIN_WRITE] = "BEGIN IMMEDIATE",
    [COMMIT] = "COMMIT",
};

struct sqlite {
    struct driver driver;
    struct connection connection;
    int64_t (*wall_clock)(void);
    int64_t (*monotonic_clock)(void);
    struct space space;
    sqlite3_stmt *prepared[STATEMENT_COUNT]; /* at first use */
    sqlite3_stmt *controls[CONTROL_COUNT];
    struct map by_text;    /* of sqlite3_stmt */
    sqlite3_stmt *current; /* has more rows */
    bool reconnect;        /* the trouble may end with the file being put back */
    bool writes;           /* the present transaction does */
    bool corrupt;
    struct stat corrupt_file;
    struct value row[MOST_COLUMNS];
    struct joined_writes joined;
};

static bool troubled(const struct sqlite *sqlite)
{
    return sqlite->driver.trouble.code != ERROR_NONE;
}

static bool check(struct sqlite *sqlite, int result)
{
    if (result == SQLITE_OK)
        return true;
    /* After a failed sync, connecting again could bring its commit back from the page cache. */
    sqlite->reconnect = result != SQLITE_BUSY && result != SQLITE_FULL && result != SQLITE_IOERR;
    sqlite->corrupt = result == SQLITE_CORRUPT;
    connection_trouble(&sqlite->connection, result, &sqlite->driver.trouble);
    sqlite->driver.fault = sqlite->connection.fault;
    return false;
}

static void finish_current(struct sqlite *sqlite)
{
    int result = sqlite3_reset(sqlite->current);
    sqlite->current = NULL;
    if (!troubled(sqlite))
        check(sqlite, result);
}

static void read_row(struct sqlite *sqlite)
{
    int count = sqlite3_column_count(sqlite->current);
    assert(count <= MOST_COLUMNS);
    sqlite->driver.columns = (size_t)count;
    for (int i = 0; i < count; i++) {
        sqlite3_value *column = sqlite3_column_value(sqlite->current, i);
        struct value *value = &sqlite->row[i];
        switch (sqlite3_value_type(column)) {
        case SQLITE_NULL:
            *value = (struct value){.type = VALUE_NULL};
            continue;
        case SQLITE_INTEGER:
            *value = (struct value){.type = VALUE_INTEGER, .integer = sqlite3_value_int64(column)};
            continue;
        case SQLITE_BLOB:
            *value = (struct value){.type = VALUE_BYTES, .text = sqlite3_value_blob(column)};
            break;
        default:
            *value = (struct value){.type = VALUE_TEXT,
                                    .text = (const char *)sqlite3_value_text(column)};
        }
        value->size = (size_t)sqlite3_value_bytes(column);
    }
}

static const struct value *next(struct driver *driver)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    if (!sqlite->current)
        return NULL;
    if (sqlite3_step(sqlite->current) != SQLITE_ROW) {
        finish_current(sqlite);
        return NULL;
    }
    read_row(sqlite);
    return sqlite->row;
}

static int bind(sqlite3_stmt *statement, int index, const struct value *value)
{
    switch (value->type) {
    case VALUE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case VALUE_TEXT:
        return sqlite3_bind_text(statement, index, value->text, (int)value->size, SQLITE_STATIC);
    case VALUE_BYTES:
        return sqlite3_bind_blob64(statement, index, value->size ? value->text : "", value->size,
                                   SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static int prepare(struct sqlite *sqlite, const char *text, sqlite3_stmt **statement)
{
    return sqlite3_prepare_v3(sqlite->connection.db, text, -1, SQLITE_PREPARE_PERSISTENT, statement,
                              NULL);
}

static const struct value *run(struct sqlite *sqlite, sqlite3_stmt **statement, const char *text,
                               struct values values)
{
    finish_current(sqlite);
    if (troubled(sqlite))
        return NULL;
    if (!*statement && !check(sqlite, prepare(sqlite, text, statement)))
        return NULL;
    int count = sqlite3_bind_parameter_count(*statement);
    assert((size_t)count <= values.count);
    for (int i = 0; i < count; i++)
        if (!check(sqlite, bind(*statement, i + 1, &values.items[i])))
            return NULL;
    sqlite->current = *statement;
    return next(&sqlite->driver);
}

/* A writer has the whole file, so a read that locks has the same text as one that does not. They
 * share a prepared statement, because a row this wide makes a large one. */
static enum statement without_lock(enum statement statement)
{
    if (statement == SQL_INSTANCE_LOCK || statement == SQL_INSTANCE_TRY_LOCK)
        return SQL_INSTANCE_READ;
    return statement == SQL_INSTANCE_FIND_LOCK ? SQL_INSTANCE_FIND : statement;
}

static const struct value *query(struct driver *driver, enum statement statement,
                                 struct values values)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    statement = without_lock(statement);
    return run(sqlite, &sqlite->prepared[statement], statements_text(statement), values);
}

static void run_now(struct driver *driver, enum statement statement, struct values values)
{
    query(driver, statement, values);
}

static const struct value *query_text(struct driver *driver, const char *text, struct values values)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    sqlite3_stmt *statement = map_get(&sqlite->by_text, text);
    const struct value *row = run(sqlite, &statement, text, values);
    map_put(&sqlite->by_text, text, statement);
    return row;
}

static int64_t insert(struct driver *driver, enum statement statement, struct values values)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    query(driver, statement, values);
    if (troubled(sqlite) || sqlite3_changes(sqlite->connection.db) == 0)
        return 0;
    int64_t number = sqlite3_last_insert_rowid(sqlite->connection.db);
    return number ? number : 1;
}

static void control(struct sqlite *sqlite, enum control which)
{
    run(sqlite, &sqlite->controls[which], controls[which], (struct values){0});
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

static void disconnect(struct sqlite *sqlite)
{
    map_clear(&sqlite->by_text, finalize);
    for (size_t i = 0; i < STATEMENT_COUNT; i++)
        sqlite3_finalize(sqlite->prepared[i]);
    for (size_t i = 0; i < CONTROL_COUNT; i++)
        sqlite3_finalize(sqlite->controls[i]);
    memset(sqlite->prepared, 0, sizeof sqlite->prepared);
    memset(sqlite->controls, 0, sizeof sqlite->controls);
    space_forget(&sqlite->space);
    connection_close(&sqlite->connection);
    sqlite->reconnect = false;
}

static bool open_file(struct sqlite *sqlite)
{
    struct moment now = {.lease = sqlite->monotonic_clock(), .boot = sqlite->connection.boot.id};
    sqlite->connection.fault = FAULT_STORE;
    if (connection_open(&sqlite->connection, &now, &sqlite->driver.trouble))
        return check(sqlite, blob_head_define(sqlite->connection.db));
    sqlite->driver.fault = sqlite->connection.fault;
    return false;
}

/* A commit that happens to miss the damaged pages would look like a recovery. So the store counts
 * as corrupt until somebody has changed the file. */
static bool still_corrupt(struct sqlite *sqlite)
{
    const struct stat *then = &sqlite->corrupt_file;
    struct stat now;
    sqlite->corrupt = sqlite->corrupt && stat(sqlite->connection.path, &now) == 0 &&
                      now.st_ino == then->st_ino && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
                      now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
    return sqlite->corrupt;
}

static void begin(struct driver *driver, const struct intent *intent, struct moment *now)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    struct connection *connection = &sqlite->connection;
    if (still_corrupt(sqlite)) {
        *now = (struct moment){.boot = connection->boot.id};
        return;
    }
    driver->trouble.code = ERROR_NONE;
    connection->patience = intent->hurried ? HURRIED_PATIENCE_MS : PATIENCE_MS;
    sqlite->writes = intent->writes;
    if (intent->on_reserve && (intent->writes || !connection->db))
        space_release(&sqlite->space, connection->path);
    if (connection->db ? connection_check(connection, &driver->trouble) : open_file(sqlite))
        control(sqlite, intent->writes ? BEGIN_WRITE : BEGIN_READ);
    if (intent->writes && !intent->on_reserve && !troubled(sqlite))
        space_reserve(&sqlite->space, connection->path);
    *now = (struct moment){sqlite->wall_clock(), sqlite->monotonic_clock(), connection->boot.id};
}

static bool has_large_cache(sqlite3 *db)
{
    int bytes = 0, highest;
    sqlite3_db_status(db, SQLITE_DBSTATUS_CACHE_USED, &bytes, &highest, 0);
    return bytes > RESTING_CACHE_BYTES;
}

/* Even an idle daemon runs SQL_DEMANDS at each poll, and it is slow to prepare. */
static void shrink(struct driver *driver, bool dormant)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    for (size_t i = 0; i < STATEMENT_COUNT && dormant; i++) {
        if (i != SQL_DEMANDS) {
            sqlite3_finalize(sqlite->prepared[i]);
            sqlite->prepared[i] = NULL;
        }
    }
    if (sqlite->connection.db)
        sqlite3_db_release_memory(sqlite->connection.db);
    joined_writes_clear(&sqlite->joined);
    driver->swollen = false;
}

/* A statement that cannot be prepared now is tried again, and reported, when it is needed. */
static void warm_up(struct driver *driver)
{
    static const enum statement needed[] = {SQL_OWNER_ADD,  SQL_OWNERS_RENEW,    SQL_OWNER_FIND,
                                            SQL_RUNNABLE,   SQL_INSTANCE_READ,   SQL_LOAD_SIZE,
                                            SQL_EVENT_ADD,  SQL_INSTANCE_UPDATE, SQL_NEXT_DUE,
                                            SQL_RECORD_PUT, SQL_INSTANCE_MOVE,   SQL_RESULT_ADD};
    struct sqlite *sqlite = (struct sqlite *)driver;
    for (size_t i = 0; i < COUNT_OF(needed) && sqlite->connection.db; i++)
        if (!sqlite->prepared[needed[i]])
            prepare(sqlite, statements_text(needed[i]), &sqlite->prepared[needed[i]]);
}

static bool commit(struct driver *driver)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    finish_current(sqlite);
    if (sqlite->writes && !troubled(sqlite))
        check(sqlite,
              space_provide(&sqlite->space, sqlite->connection.db, sqlite->connection.path));
    if (sqlite->writes && !troubled(sqlite))
        joined_writes_begin(&sqlite->joined, sqlite->connection.db);
    control(sqlite, COMMIT);
    joined_writes_end(&sqlite->joined);
    sqlite3 *db = sqlite->connection.db;
    if (db && !sqlite3_get_autocommit(db) &&
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL) != SQLITE_OK)
        sqlite->reconnect = true;
    if (sqlite->writes && !troubled(sqlite))
        connection_check(&sqlite->connection, &driver->trouble);
    driver->swollen = driver->swollen || (db && has_large_cache(db));
    if (sqlite->reconnect)
        disconnect(sqlite);
    if (db && sqlite->corrupt)
        sqlite->corrupt = stat(sqlite->connection.path, &sqlite->corrupt_file) == 0;
    return !troubled(sqlite);
}

/* Opening the file takes a little space too, which may have to come from the reserve. */
static bool make_room(struct driver *driver)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    struct connection *connection = &sqlite->connection;
    if (!connection->db) {
        struct error trouble = driver->trouble;
        space_release(&sqlite->space, connection->path);
        open_file(sqlite);
        driver->trouble = trouble;
    }
    connection->patience = HURRIED_PATIENCE_MS;
    if (connection->db)
        connection_empty_log(connection);
    return connection->db && space_make_room(&sqlite->space, connection->db, connection->path);
}

static int64_t read_clock(struct driver *driver)
{
    return ((struct sqlite *)driver)->wall_clock();
}

static int changes_fd(struct driver *driver)
{
    return ((struct sqlite *)driver)->connection.files.changes;
}

/* The commits in a deleted -wal last only as long as this process, so they are saved at once. */
static bool review_changes(struct driver *driver)
{
    struct connection *connection = &((struct sqlite *)driver)->connection;
    files_clear_changes(&connection->files);
    return !connection->db || !files_lost(&connection->files);
}

static void close_driver(struct driver *driver)
{
    struct sqlite *sqlite = (struct sqlite *)driver;
    disconnect(sqlite);
    connection_clear(&sqlite->connection);
    joined_writes_clear(&sqlite->joined);
    free(sqlite);
}

struct driver *sqlite_driver(const struct store_options *options)
{
    /* SQLite's memory statistics take a lock at each allocation, so they are turned off. Once
     * SQLite is in use this call is refused, which does no harm. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* Nor are the first cached pages made as one block, which could not be freed in part. */
    sqlite3_config(SQLITE_CONFIG_PAGECACHE, NULL, 0, 0);
    struct sqlite *sqlite = memory_zeroed(sizeof *sqlite);
    sqlite->driver = (struct driver){begin,   commit,     query,      next,        insert,
                                     run_now, query_text, read_clock, close_driver};
    sqlite->driver.make_room = make_room;
    sqlite->driver.shrink = shrink;
    sqlite->driver.warm_up = warm_up;
    sqlite->driver.hint_fd = changes_fd;
    sqlite->driver.listen = review_changes;
    connection_init(&sqlite->connection, options);
    sqlite->wall_clock = options->wall_clock ? options->wall_clock : clock_wall;
    sqlite->monotonic_clock = options->monotonic_clock ? options->monotonic_clock : clock_monotonic;
    return &sqlite->driver;
}
