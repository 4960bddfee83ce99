#include "host/store/sqlite/checkpoint.h"

#include "common/clock.h"

#include <unistd.h>

enum {
    WRITE_LOCK = 0, /* its number among the locks of SQLite's WAL file format */
    POLL_US = 250,
};

static bool pause_before(int64_t deadline)
{
    usleep(POLL_US);
    return clock_monotonic() < deadline;
}

static int write_lock(sqlite3 *db, int action)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file->pMethods->xShmLock(file, WRITE_LOCK, 1, action | SQLITE_SHM_EXCLUSIVE);
}

/* Before SQLite 3.51.3, a checkpoint loses later commits if another process starts the -wal over
 * while it begins. Only a writer does that, so the write lock rules it out. SQLite's stronger modes
 * of checkpoint are no help, because they go on without that lock when they cannot get it. */
bool checkpoint_run(sqlite3 *db, int64_t patience)
{
    int64_t deadline = clock_monotonic() + patience;
    while (write_lock(db, SQLITE_SHM_LOCK) != SQLITE_OK)
        if (!pause_before(deadline))
            return false;
    int result, pages, folded;
    do
        result = sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, &pages, &folded);
    while (result == SQLITE_OK && folded < pages && pause_before(deadline));
    write_lock(db, SQLITE_SHM_UNLOCK);
    return result == SQLITE_OK && folded == pages;
}
