#include "activator/watched_files.h"

#include "common/clock.h"
#include "common/hash.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/syscalls.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/stat.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/vfs.h>

#define MOST_PATH_BYTES ((size_t)32 << 20)

struct version {
    char mark[WATCH_MARK_SIZE];
    uint64_t stamp;
};

/* The mark leaves out the device, whose number may change at a boot. It has the time of birth,
 * because a new file often gets the inode of the one that was just removed. Marks are stored, so
 * their making must never change. */
static int read_version(const char *path, struct version *version)
{
    struct statx file = {0};
    if (syscall(SYS_statx, AT_FDCWD, path, 0, STATX_BASIC_STATS | STATX_BTIME, &file) != 0)
        return errno;
    if ((file.stx_mode & S_IFMT) != S_IFREG)
        return (file.stx_mode & S_IFMT) == S_IFDIR ? EISDIR : ENOENT;
    if (!(file.stx_mask & STATX_BTIME))
        file.stx_btime = (struct statx_timestamp){0};
    const uint64_t facts[] = {file.stx_ino,
                              file.stx_size,
                              (uint64_t)file.stx_mtime.tv_sec,
                              file.stx_mtime.tv_nsec,
                              (uint64_t)file.stx_btime.tv_sec,
                              file.stx_btime.tv_nsec};
    const int64_t changed[] = {file.stx_ctime.tv_sec, file.stx_ctime.tv_nsec};
    uint64_t hash = hash_add(HASH_START, facts, sizeof(facts));
    (void)snprintf(version->mark, WATCH_MARK_SIZE, "%016" PRIx64 "%016" PRIx64, text_hash(path),
                   hash);
    version->stamp = hash_add(hash, changed, sizeof(changed));
    return 0;
}

/* NFS and SMB refuse a lease for reasons of their own, so there a refusal shows no writer. */
static bool leases_are_local(int fd)
{
    static const uint32_t remote[] = {NFS_SUPER_MAGIC, 0xFF534D42, 0xFE534D42};
    struct statfs system;
    bool local = fstatfs(fd, &system) == 0;
    for (size_t i = 0; i < COUNT_OF(remote) && local; i++)
        local = (uint32_t)system.f_type != remote[i];
    return local;
}

/* The kernel refuses a read lease on a file that is open for writing. Not every user may ask for
 * one, so the events that were seen count too. */
static bool has_writer(const struct watched_file *file)
{
    if (file->opened && file->written)
        return true;
    int fd = open(file->path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return errno == EWOULDBLOCK;
    bool refused = fcntl(fd, F_SETLEASE, F_RDLCK) != 0 && errno == EAGAIN && leases_are_local(fd);
    close(fd);
    return refused;
}

static int64_t settle_of(const struct watched_files *files, size_t pattern)
{
    return files->patterns->items[pattern].settle;
}

static void stop_waiting(struct watched_files *files, struct watched_file *file)
{
    if (file->due != NEVER)
        TAILQ_REMOVE(&files->queues[file->pattern], file, in_queue);
    file->due = NEVER;
}

static void wait_anew(struct watched_files *files, struct watched_file *file, size_t pattern)
{
    stop_waiting(files, file);
    file->pattern = pattern;
    if (file->handed_out)
        return;
    file->due = MIN(clock_after(clock_monotonic(), settle_of(files, pattern)), NEVER - 1);
    TAILQ_INSERT_TAIL(&files->queues[pattern], file, in_queue);
}

static struct watched_file *add(struct watched_files *files, const char *path, size_t pattern)
{
    size_t length = strlen(path);
    if (files->by_path.count >= LIMIT_WATCHED_FILES ||
        files->path_bytes + length > MOST_PATH_BYTES) {
        files->full = true;
        return NULL;
    }
    struct watched_file *file = memory_zeroed(sizeof(*file) + length + 1);
    memcpy(file->path, path, length + 1);
    file->due = NEVER;
    file->pattern = pattern;
    files->path_bytes += length;
    map_put(&files->by_path, path, file);
    TAILQ_INSERT_TAIL(&files->all, file, in_all);
    return file;
}

static void drop(struct watched_files *files, struct watched_file *file)
{
    stop_waiting(files, file);
    files->path_bytes -= strlen(file->path);
    map_remove(&files->by_path, file->path);
    TAILQ_REMOVE(&files->all, file, in_all);
    free(file);
}

/* Returns whether the file has changed. */
static bool update(struct watched_file *file, const struct version *version)
{
    if (file->stamp == version->stamp)
        return false;
    file->handed_out &= strcmp(file->mark, version->mark) == 0;
    memcpy(file->mark, version->mark, WATCH_MARK_SIZE);
    file->stamp = version->stamp;
    return true;
}

static void follow_writer(struct watched_file *file, uint32_t event)
{
    if (event & (IN_CLOSE | IN_DELETE | IN_MOVE))
        file->opened = file->written = false;
    file->opened |= (event & IN_OPEN) != 0;
    file->written |= (event & (IN_CREATE | IN_MODIFY)) != 0;
}

void watched_files_open(struct watched_files *files, const struct config_paths *patterns)
{
    *files = (struct watched_files){
        .patterns = patterns, .queues = memory_zeroed(patterns->count * sizeof(*files->queues))};
    TAILQ_INIT(&files->all);
    for (size_t i = 0; i < patterns->count; i++)
        TAILQ_INIT(&files->queues[i]);
}

int watched_files_look(struct watched_files *files, const char *path, size_t pattern,
                       uint32_t event)
{
    struct watched_file *file = map_get(&files->by_path, path);
    struct version version = {0};
    int failure = read_version(path, &version);
    if (failure && file)
        drop(files, file);
    if (failure || !(file = file ?: add(files, path, pattern)))
        return failure;
    file->found = true;
    follow_writer(file, event);
    bool slower = settle_of(files, pattern) > settle_of(files, file->pattern);
    if (update(file, &version) || slower)
        wait_anew(files, file, slower ? pattern : file->pattern);
    return 0;
}

void watched_files_begin_scan(struct watched_files *files)
{
    files->full = false;
    struct watched_file *file;
    TAILQ_FOREACH (file, &files->all, in_all)
        file->found = false;
}

void watched_files_end_scan(struct watched_files *files)
{
    for (struct watched_file *file = TAILQ_FIRST(&files->all), *next; file; file = next) {
        next = TAILQ_NEXT(file, in_all);
        if (!file->found)
            drop(files, file);
    }
}

void watched_files_forget_writers(struct watched_files *files)
{
    struct watched_file *file;
    TAILQ_FOREACH (file, &files->all, in_all)
        file->opened = file->written = false;
}

static struct watched_file *first_due(const struct watched_files *files)
{
    struct watched_file *first = NULL;
    for (size_t i = 0; i < files->patterns->count; i++) {
        struct watched_file *file = TAILQ_FIRST(&files->queues[i]);
        if (file && (!first || file->due < first->due))
            first = file;
    }
    return first;
}

/* The version is read after the search for a writer, so that one who writes and closes in between
 * is noticed. */
const struct watched_file *watched_files_take(struct watched_files *files, int64_t now)
{
    for (struct watched_file *file; (file = first_due(files)) && file->due <= now;) {
        bool busy = has_writer(file);
        struct version version = {0};
        if (read_version(file->path, &version) != 0) {
            drop(files, file);
        } else if (update(file, &version) || busy) {
            wait_anew(files, file, file->pattern);
        } else {
            stop_waiting(files, file);
            file->handed_out = true;
            return file;
        }
    }
    return NULL;
}

int64_t watched_files_next_due(const struct watched_files *files)
{
    const struct watched_file *file = first_due(files);
    return file ? file->due : NEVER;
}
