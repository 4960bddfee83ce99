#include "host/store/sqlite/connection.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/sqlite/checkpoint.h"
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

static const char settings[] = "PRAGMA synchronous = FULL;"
                               "PRAGMA journal_mode = WAL;"
                               "PRAGMA journal_size_limit = 33554432;"
                               "PRAGMA temp_store = MEMORY;"
                               "PRAGMA secure_delete = OFF;";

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
    char *text = memory_format(
        "%s (%s)%s", cause ? cause : sqlite3_errstr(result),
        system ? strerror(system) : sqlite3_errmsg(connection->db),
        connection->fault == FAULT_FULL ? "; free some space, or `rouse purge` old instances" : "");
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
    (void)name;
    struct connection *connection = context;
    if (pages < CHECKPOINT_PAGES) {
        connection->checkpoint_tried = 0;
    } else if (abs(pages - connection->checkpoint_tried) >= CHECKPOINT_RETRY_PAGES) {
        connection->checkpoint_tried = pages;
        if (checkpoint_run(db, CHECKPOINT_PATIENCE_MS))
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

static bool await_file(const struct connection *connection, struct error *error)
{
    return fail(connection, ERROR_UNAVAILABLE,
                "it has existed, but is now missing or empty; mount its disk or put it back, or "
                "ask for an empty one with `roused --new-store`",
                error);
}

/* An existing file is never opened here: closing it would drop the locks that SQLite holds. A known
 * one that is empty may be a copy that has just begun. */
static bool provide_file(const struct connection *connection, struct error *error)
{
    struct stat status;
    bool found = stat(connection->path, &status) == 0;
    if (connection->known &&
        (found ? S_ISREG(status.st_mode) && status.st_size == 0 : errno == ENOENT))
        return await_file(connection, error);
    if (found) {
        if (!S_ISREG(status.st_mode))
            return fail(connection, ERROR_INVALID, "it is not a regular file", error);
        if (eaccess(connection->path, R_OK | W_OK) == 0)
            return true;
    } else if (errno == ENOENT && !connection->must_exist && make_folders(connection->path)) {
        int fd = open(connection->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (fd >= 0 && close(fd) == 0)
            return true;
    }
    if (errno == EACCES)
        return fail(connection, ERROR_INVALID,
                    "Permission denied; the host's user must be able to write to it and to its "
                    "folder, so chown them, or correct `store`",
                    error);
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

/* A daemon killed between a write and its sync leaves a commit that can be read but is not on
 * disk. So the -wal is synced before anything is answered from it. */
static int sync_log(sqlite3 *db)
{
    sqlite3_file *log = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    return log && log->pMethods ? log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) : SQLITE_OK;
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
    if (version == 0 && connection->known) {
        error_set(refusal, ERROR_UNAVAILABLE, "it has existed, but is now an empty database");
        return result;
    }
    if (version == 0 && chmod(connection->path, 0600) != 0) {
        error_set(refusal, ERROR_INVALID, "it cannot be made private: %s", strerror(errno));
        return result;
    }
    result = apply_settings(connection);
    if (result == SQLITE_OK)
        result = schema_migrate(db, connection->machine, now, refusal);
    return result == SQLITE_OK && refusal->code == ERROR_NONE ? sync_log(db) : result;
}

void connection_init(struct connection *connection, const struct store_options *options)
{
    *connection = (struct connection){.path = memory_string(options->location),
                                      .machine = memory_string(options->machine),
                                      .must_exist = options->must_exist,
                                      .known = options->known,
                                      .boot.file = -1};
    files_open(&connection->files);
}

void connection_clear(struct connection *connection)
{
    boot_release(&connection->boot);
    files_close(&connection->files);
    free(connection->path);
    free(connection->machine);
}

bool connection_open(struct connection *connection, const struct moment *now, struct error *error)
{
    if (!provide_file(connection, error))
        return false;
    struct error refusal = {0};
    if (!boot_claim(&connection->boot, connection->path, &refusal))
        return fail(connection, refusal.code, refusal.message, error);
    int result = sqlite3_open_v2(connection->path, &connection->db,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (result == SQLITE_OK)
        result = prepare_file(connection, now, &refusal);
    if (result == SQLITE_OK && refusal.code == ERROR_NONE) {
        connection->known = connection->noted = true;
        files_note(&connection->files, connection->path, connection->db);
        return true;
    }
    if (refusal.code != ERROR_NONE)
        fail(connection, refusal.code, refusal.message, error);
    else if (result == SQLITE_NOTADB && !connection->files.parts[FILES_DATABASE].path)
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
    struct error ignored;
    if (connection->noted)
        connection_check(connection, &ignored);
    connection->noted = connection->saved = false;
    sqlite3_close(connection->db);
    connection->db = NULL;
}

/* A checkpoint that cannot get the write lock would go on without it, which checkpoint.c explains
 * is unsafe. Once interrupted, it copies nothing. */
static int wait_or_interrupt(void *context, int tries)
{
    struct connection *connection = context;
    int again = wait_for_lock(connection, tries);
    if (!again)
        sqlite3_interrupt(connection->db);
    return again;
}

bool connection_empty_log(struct connection *connection)
{
    sqlite3 *db = connection->db;
    if (files_contested(&connection->files) || !checkpoint_run(db, connection->patience))
        return false;
    sqlite3_busy_handler(db, wait_or_interrupt, connection);
    int result = sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_handler(db, wait_for_lock, connection);
    return result == SQLITE_OK;
}

/* SQLite still has the lost files open, so the commits in the -wal can be folded into the database
 * wherever either has gone. The -wal is left empty, or it would damage a copy that has been put in
 * the database's place. */
bool connection_check(struct connection *connection, struct error *error)
{
    const char *lost = files_lost(&connection->files);
    bool was_saved = connection->saved;
    connection->saved = lost && (was_saved || connection_empty_log(connection));
    /* Closing must not fold or delete a -wal that may be somebody else's by then. */
    if (lost || was_saved)
        sqlite3_db_config(connection->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, lost != NULL, NULL);
    return !lost || fail(connection, ERROR_UNAVAILABLE, lost, error);
}
