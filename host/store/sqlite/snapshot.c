#include "host/store/snapshot.h"

#include "common/location.h"
#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    PAGES_AT_ONCE = 1024,
    LOCK_PATIENCE_MS = 2000,
};

struct snapshot {
    char *store;
    int file, over;
    pthread_t thread;
    bool running;
    atomic_bool unwanted;
    struct error error; /* the thread's, until it is joined */
};

static bool fail(struct error *error, const char *cause)
{
    return error_set(error, ERROR_UNAVAILABLE, "the store cannot be copied in its own folder: %s",
                     cause);
}

/* The open read transaction keeps the copy from starting over at each commit of the daemon's. */
static int open_store(const struct snapshot *snapshot, sqlite3 **store)
{
    int result = sqlite3_open_v2(snapshot->store, store, SQLITE_OPEN_READONLY, NULL);
    if (result != SQLITE_OK)
        return result;
    sqlite3_busy_timeout(*store, LOCK_PATIENCE_MS);
    return sqlite3_exec(*store, "BEGIN; SELECT count(*) FROM sqlite_master", NULL, NULL, NULL);
}

/* With no journal, SQLite does not need the copy's name once it is open. So the copy is unlinked at
 * once, and a crash leaves nothing behind. */
static int open_copy(struct snapshot *snapshot, sqlite3 **copy)
{
    char *path = memory_format("%s-copy-XXXXXX", snapshot->store);
    snapshot->file = mkostemp(path, O_CLOEXEC);
    int result = SQLITE_CANTOPEN;
    if (snapshot->file >= 0) {
        result = sqlite3_open_v2(path, copy, SQLITE_OPEN_READWRITE, NULL);
        unlink(path);
    }
    free(path);
    if (result != SQLITE_OK)
        return result;
    return sqlite3_exec(*copy, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", NULL, NULL,
                        NULL);
}

static int copy_pages(const struct snapshot *snapshot, sqlite3 *store, sqlite3 *copy)
{
    sqlite3_backup *backup = sqlite3_backup_init(copy, "main", store, "main");
    if (!backup)
        return sqlite3_errcode(copy);
    int result = SQLITE_OK;
    while (result == SQLITE_OK && !snapshot->unwanted)
        result = sqlite3_backup_step(backup, PAGES_AT_ONCE);
    sqlite3_backup_finish(backup);
    return result;
}

static void *make_copy(void *context)
{
    struct snapshot *snapshot = context;
    sqlite3 *store = NULL, *copy = NULL;
    int result = open_store(snapshot, &store);
    if (result == SQLITE_OK)
        result = open_copy(snapshot, &copy);
    if (result == SQLITE_OK)
        result = copy_pages(snapshot, store, copy);
    if (result != SQLITE_DONE)
        fail(&snapshot->error, sqlite3_errstr(result));
    sqlite3_close(copy);
    sqlite3_close(store);
    eventfd_write(snapshot->over, 1);
    return NULL;
}

/* The thread starts with every signal blocked, so that the caller's thread gets them. */
static int start_thread(struct snapshot *snapshot)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&snapshot->thread, NULL, make_copy, snapshot);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    snapshot->running = !failure;
    return failure;
}

struct snapshot *snapshot_begin(const char *location, struct error *error)
{
    if (location_is_postgres(location)) {
        error_set(error, ERROR_INVALID,
                  "the store is in PostgreSQL: back it up with pg_dump --schema");
        return NULL;
    }
    struct snapshot *snapshot = memory_zeroed(sizeof(*snapshot));
    snapshot->store = memory_string(location);
    snapshot->file = -1;
    snapshot->over = eventfd(0, EFD_CLOEXEC);
    int failure = snapshot->over < 0 ? errno : start_thread(snapshot);
    if (!failure)
        return snapshot;
    fail(error, strerror(failure));
    snapshot_free(snapshot);
    return NULL;
}

int snapshot_fd(const struct snapshot *snapshot)
{
    return snapshot->over;
}

static void join(struct snapshot *snapshot)
{
    if (snapshot->running)
        pthread_join(snapshot->thread, NULL);
    snapshot->running = false;
}

bool snapshot_finish(struct snapshot *snapshot, int64_t *size, struct error *error)
{
    join(snapshot);
    *error = snapshot->error;
    if (error->code != ERROR_NONE)
        return false;
    *size = lseek(snapshot->file, 0, SEEK_END);
    return *size >= 0 || fail(error, strerror(errno));
}

bool snapshot_read(const struct snapshot *snapshot, int64_t offset, size_t most,
                   struct blob **piece, struct error *error)
{
    char *bytes = memory_resize(NULL, most);
    ssize_t size = pread(snapshot->file, bytes, most, offset);
    bool good = size >= 0 || fail(error, strerror(errno));
    *piece = good ? blob_copy(bytes, (size_t)size) : NULL;
    free(bytes);
    return good;
}

void snapshot_free(struct snapshot *snapshot)
{
    snapshot->unwanted = true;
    join(snapshot);
    if (snapshot->file >= 0)
        close(snapshot->file);
    if (snapshot->over >= 0)
        close(snapshot->over);
    free(snapshot->store);
    free(snapshot);
}
