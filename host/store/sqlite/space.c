#include "host/store/sqlite/space.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    RESERVE_BYTES = 1 << 20,
    RESERVE_PIECE_BYTES = 32 << 10,
    GROWTH_BYTES = 64 << 10,
    ORDINARY_ROOM_BYTES = 2 << 20,
};

void space_forget(struct space *space)
{
    sqlite3_finalize(space->size_query);
    *space = (struct space){0};
}

/* A disk that does not say how much it has free is taken to have enough. */
static int64_t free_bytes(const char *path)
{
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0)
        return INT64_MAX / 2;
    return (int64_t)(geteuid() == 0 ? disk.f_bfree : disk.f_bavail) * (int64_t)disk.f_frsize;
}

/* Keeps the statement in `query`. Returns 0 on failure. */
static int64_t ask(sqlite3 *db, sqlite3_stmt **query, const char *text)
{
    if (!*query && sqlite3_prepare_v2(db, text, -1, query, NULL) != SQLITE_OK)
        return 0;
    int64_t number = sqlite3_step(*query) == SQLITE_ROW ? sqlite3_column_int64(*query, 0) : 0;
    sqlite3_reset(*query);
    return number;
}

static int64_t ask_once(sqlite3 *db, const char *text)
{
    sqlite3_stmt *query = NULL;
    int64_t number = ask(db, &query, text);
    sqlite3_finalize(query);
    return number;
}

int space_provide(struct space *space, sqlite3 *db, const char *path)
{
    int64_t pages = ask(db, &space->size_query, "PRAGMA page_count");
    if (pages <= space->pages)
        return SQLITE_OK;
    int64_t page = ask_once(db, "PRAGMA page_size");
    sqlite3_int64 size = roundup(pages * page, GROWTH_BYTES);
    struct stat file;
    if (page == 0 || stat(path, &file) != 0)
        return SQLITE_OK;
    if (size - file.st_size > free_bytes(path))
        return SQLITE_FULL;
    /* SQLite heeds the hint only if it has a chunk size. Any other cause than a full disk is left
     * for the commit or the checkpoint to report. */
    sqlite3_file_control(db, "main", SQLITE_FCNTL_CHUNK_SIZE, &(int){GROWTH_BYTES});
    errno = 0;
    if (sqlite3_file_control(db, "main", SQLITE_FCNTL_SIZE_HINT, &size) == SQLITE_OK)
        space->pages = size / page;
    else if (errno == ENOSPC || errno == EDQUOT)
        return SQLITE_FULL;
    return SQLITE_OK;
}

static int open_reserve(const char *path, int flags)
{
    char *name = memory_format("%s-reserve", path);
    int fd = open(name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | flags, 0600);
    free(name);
    return fd;
}

void space_reserve(struct space *space, const char *path)
{
    if (space->reserved)
        return;
    int fd = open_reserve(path, O_CREAT), failure = fd < 0 ? errno : 0;
    for (off_t at = fd < 0 ? 0 : lseek(fd, 0, SEEK_END); !failure && at < RESERVE_BYTES;
         at += RESERVE_PIECE_BYTES)
        failure = posix_fallocate(fd, at, RESERVE_PIECE_BYTES);
    if (fd >= 0)
        close(fd);
    space->reserved = failure != ENOSPC && failure != EDQUOT;
}

void space_release(struct space *space, const char *path)
{
    int fd = open_reserve(path, O_TRUNC);
    if (fd >= 0)
        close(fd);
    space->reserved = false;
}

bool space_make_room(struct space *space, sqlite3 *db, const char *path)
{
    space_forget(space);
    space_reserve(space, path);
    int64_t unused = ask_once(db, "PRAGMA freelist_count") * ask_once(db, "PRAGMA page_size");
    return free_bytes(path) + unused >= ORDINARY_ROOM_BYTES;
}
