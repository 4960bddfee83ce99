/* A watcher's list of the files that match its patterns. A file waits until it has settled, and is
 * then handed out once for each version. */
#pragma once

#include "common/watch_report.h"
#include "config/config.h"

#include <sys/queue.h>

struct watched_file {
    char mark[WATCH_MARK_SIZE];
    uint64_t stamp; /* unlike the mark, this also changes with the file's owner, mode or links */
    int64_t due;    /* NEVER unless it waits */
    size_t pattern;
    bool opened, written; /* since the last close that was seen */
    bool handed_out;
    bool found; /* by the scan that is under way */
    TAILQ_ENTRY(watched_file) in_queue;
    TAILQ_ENTRY(watched_file) in_all;
    char path[];
};

TAILQ_HEAD(watched_list, watched_file);

struct watched_files {
    const struct config_paths *patterns;
    struct map by_path;
    struct watched_list all;
    struct watched_list *queues; /* for each pattern, those that wait, in order of `due` */
    size_t path_bytes;
    bool full; /* a file has been left out since the last scan began */
};

void watched_files_open(struct watched_files *files, const struct config_paths *patterns);

/* Looks at `path`, which matches the pattern with that index. `event` is inotify's mask, or 0.
 * Returns an errno, which is EISDIR for a folder, or 0. */
int watched_files_look(struct watched_files *files, const char *path, size_t pattern,
                       uint32_t event);

/* A file that is not looked at between these two is dropped. */
void watched_files_begin_scan(struct watched_files *files);
void watched_files_end_scan(struct watched_files *files);

/* Call this when events were lost, since a close may have been among them. */
void watched_files_forget_writers(struct watched_files *files);

/* Returns a file that had settled by `now`, or NULL. It lasts until the next call of any of these.
 */
const struct watched_file *watched_files_take(struct watched_files *files, int64_t now);
int64_t watched_files_next_due(const struct watched_files *files);
