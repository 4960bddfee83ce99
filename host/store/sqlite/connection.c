#include "host/store/sqlite/connection.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/sqlite/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_POLL_US = 250,
    CHECKPOINT_PAGES = 4000,
    CHECKPOINT_RETRY_PAGES = 1000,
    CHECKPOINT_PATIENCE_MS = 100,
};

/* A daemon killed between a write and its sync leaves a commit that can be read but is not on
 * disk. The checkpoint syncs it before anything is answered from it. */
static const char settings[] = "PRAGMA synchronous = FULL;"
                               "PRAGMA journal_mode = WAL;"
                               "PRAGMA journal_size_limit = 33554432;"
                               "PRAGMA temp_store = MEMORY;"
                               "PRAGMA secure_delete = OFF;"
                               "PRAGMA wal_checkpoint(PASSIVE);";

static const char *const causes[] = {
    [SQLITE_BUSY] = "another program has it locked",
    [SQLITE_FULL] = "the disk is full",
    [SQLITE_IOERR] = "an I/O error",
    [SQLITE_CORRUPT] = "the file is corrupt",
    [SQLITE_NOTADB] = "the file is corrupt",
    [SQLITE_READONLY] = "it is read-only",
    [SQLITE_CANTOPEN] = "it cannot be opened",
};

static bool fail(const struct connection *connection, enum error_code code, const char *cause,
                 struct error *error)
{
    return error_set(error, code, "the store %s cannot be used: %s", connection->path, cause);
}

bool connection_trouble(struct connection *connection, int result, struct error *error)
{
    size_t primary = (size_t)result & 0xff;
    const char *cause = primary < COUNT_OF(causes) ? causes[primary] : NULL;
    int system = primary == SQLITE_IOERR ? sqlite3_system_errno(connection->db) : 0;
    if (system == ENOSPC || system == EDQUOT)
        cause = causes[SQLITE_FULL];
    connection->fault = FAULT_STORE;
    if (cause == causes[SQLITE_FULL])
        connection->fault = FAULT_FULL;
    else if (primary == SQLITE_TOOBIG || primary == SQLITE_CONSTRAINT)
        connection->fault = FAULT_OPERATION;
    if (primary == SQLITE_FULL)
        system = ENOSPC;
    char *text = memory_format("%s (%s)", cause ? cause : sqlite3_errstr(result),
                               system ? strerror(system) : sqlite3_errmsg(connection->db));
    fail(connection, ERROR_UNAVAILABLE, text, error);
    free(text);
    return false;
}

/* SQLite's own handler backs off to 100 ms, which starves this daemon beside a busy one. */
static int wait_for_lock(void *context, int tries)
{
    struct connection *connection = context;
    if (tries == 0)
        connection->waiting_since = clock_monotonic();
    usleep(LOCK_POLL_US);
    return clock_monotonic() - connection->waiting_since < connection->patience;
}

/* SQLite's own checkpoints let other writers in, so with two busy daemons the log would never start
 * over and would grow without end. This checkpoint holds other writers off. If it fails, as it does
 * during a long read, the commit still stands. */
static int checkpoint(void *context, sqlite3 *db, const char *name, int pages)
{
    struct connection *connection = context;
    if (pages < CHECKPOINT_PAGES) {
        connection->checkpoint_tried = 0;
    } else if (abs(pages - connection->checkpoint_tried) >= CHECKPOINT_RETRY_PAGES) {
        connection->checkpoint_tried = pages;
        connection->patience = CHECKPOINT_PATIENCE_MS;
        if (sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_RESTART, NULL, NULL) == SQLITE_OK)
            connection->checkpoint_tried = 0;
    }
    return SQLITE_OK;
}

/* Makes the folders that lead to `path`, and syncs their parents. SQLite itself syncs only the
 * folder that holds the file. */
static bool make_folders(const char *path)
{
    char *copy = memory_string(path);
    char *folder = dirname(copy);
    bool made = access(folder, F_OK) == 0;
    if (!made && make_folders(folder) && (mkdir(folder, 0700) == 0 || errno == EEXIST)) {
        int parent = open(dirname(folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        made = parent >= 0 && fsync(parent) == 0;
        if (parent >= 0)
            close(parent);
    }
    free(copy);
    return made;
}

/* An existing file is never opened here: closing it would drop the locks that SQLite holds. */
static bool provide_file(const struct connection *connection, struct error *error)
{
    struct stat status;
    if (stat(connection->path, &status) == 0) {
        if (!S_ISREG(status.st_mode))
            return fail(connection, ERROR_INVALID, "it is not a regular file", error);
        if (eaccess(connection->path, R_OK | W_OK) == 0)
            return true;
    } else if (errno == ENOENT && !connection->opened && make_folders(connection->path)) {
        int fd = open(connection->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd >= 0 && close(fd) == 0)
            return true;
    }
    bool passes = errno == ENOSPC || errno == EDQUOT || errno == EIO || errno == EMFILE ||
                  errno == ENFILE || errno == ENOMEM;
    return fail(connection, passes ? ERROR_UNAVAILABLE : ERROR_INVALID, strerror(errno), error);
}

static bool has_log(const struct connection *connection)
{
    return access(sqlite3_filename_wal(sqlite3_db_filename(connection->db, "main")), F_OK) == 0;
}

/* Changing to WAL fails instead of waiting if another daemon is doing the same, so this tries
 * again. */
static int apply_settings(struct connection *connection)
{
    int64_t deadline = clock_monotonic() + connection->patience;
    int result = sqlite3_exec(connection->db, settings, NULL, NULL, NULL);
    while (result == SQLITE_BUSY && clock_monotonic() < deadline) {
        usleep(LOCK_POLL_US);
        result = sqlite3_exec(connection->db, settings, NULL, NULL, NULL);
    }
    return result;
}

static int prepare_file(struct connection *connection, const struct moment *now,
                        struct error *refusal)
{
    sqlite3 *db = connection->db;
    sqlite3_busy_handler(db, wait_for_lock, connection);
    sqlite3_wal_hook(db, checkpoint, connection);
    /* If this is another program's database, closing it must not checkpoint that program's log. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, (int)has_log(connection), NULL);
    int version = 0;
    int result = schema_inspect(db, &version, refusal);
    if (result != SQLITE_OK || refusal->code != ERROR_NONE)
        return result;
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    if (version == 0 && chmod(connection->path, 0600) != 0) {
        error_set(refusal, ERROR_INVALID, "it cannot be made private: %s", strerror(errno));
        return result;
    }
    result = apply_settings(connection);
    return result == SQLITE_OK ? schema_migrate(db, connection->machine, now, refusal) : result;
}

bool connection_open(struct connection *connection, const struct moment *now, struct error *error)
{
    if (!provide_file(connection, error))
        return false;
    struct error refusal = {0};
    int result = sqlite3_open_v2(connection->path, &connection->db,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (result == SQLITE_OK)
        result = prepare_file(connection, now, &refusal);
    if (result == SQLITE_OK && refusal.code == ERROR_NONE) {
        connection->opened = true;
        return true;
    }
    if (refusal.code != ERROR_NONE)
        fail(connection, refusal.code, refusal.message, error);
    else if (result == SQLITE_NOTADB && !connection->opened)
        fail(connection, ERROR_INVALID, "it is not an SQLite database", error);
    else if (result == SQLITE_READONLY)
        fail(connection, ERROR_INVALID, "it or its folder is read-only", error);
    else
        connection_trouble(connection, result, error);
    connection_close(connection);
    return false;
}

void connection_close(struct connection *connection)
{
    sqlite3_close(connection->db);
    connection->db = NULL;
}

bool connection_check(struct connection *connection, struct error *error)
{
    int moved = 0;
    sqlite3_file_control(connection->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved || fail(connection, ERROR_UNAVAILABLE, "the file was moved or deleted", error);
}
