#include "activator/watched_folders.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#define WILDCARDS "*?[\\"
#define MOST_WATCH_BYTES ((size_t)8 << 20) /* folders past these are only scanned */
#define KEY_SIZE 12
#define EVENTS_BYTES 65536
#define FOLDER_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF | IN_DELETE_SELF)
#define FILE_EVENTS (IN_MODIFY | IN_OPEN | IN_CLOSE)

/* One way in which a pattern leads to a folder. */
struct way {
    char *folder; /* ends with a slash */
    char *name;   /* the part of the pattern that names in this folder must match */
    bool last;    /* those are the files, and not more folders */
    size_t pattern;
    struct way *next;
};

static void free_ways(void *first)
{
    for (struct way *way = first, *next; way; way = next) {
        next = way->next;
        free(way->folder);
        free(way->name);
        free(way);
    }
}

static void note_trouble(struct watched_folders *folders, const char *path, const char *cause)
{
    if (folders->trouble)
        return;
    char *shown = text_printable(path, strlen(path));
    folders->trouble = memory_format("cannot read %s: %s", shown, cause);
    free(shown);
}

static const char *key_of(int descriptor, char key[KEY_SIZE])
{
    (void)snprintf(key, KEY_SIZE, "%d", descriptor);
    return key;
}

static void watch(struct watched_folders *folders, const struct way *way)
{
    if (folders->watch_bytes > MOST_WATCH_BYTES)
        return;
    int descriptor = inotify_add_watch(folders->inotify, way->folder,
                                       IN_ONLYDIR | IN_EXCL_UNLINK | IN_MASK_ADD | FOLDER_EVENTS |
                                           (way->last ? FILE_EVENTS : 0));
    if (descriptor < 0)
        return;
    char key[KEY_SIZE];
    struct way *kept = memory_zeroed(sizeof(*kept));
    *kept = *way;
    kept->folder = memory_string(way->folder);
    kept->name = memory_string(way->name);
    kept->next = map_put(&folders->watches, key_of(descriptor, key), kept);
    folders->watch_bytes += sizeof(*kept) + strlen(way->folder) + strlen(way->name);
}

static bool matches(const struct way *way, const char *name)
{
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
           fnmatch(way->name, name, FNM_PERIOD) == 0;
}

static bool is_absence(int failure)
{
    return failure == ENOENT || failure == ENOTDIR || failure == ELOOP;
}

static void look(struct watched_folders *folders, const struct way *way, const char *name,
                 uint32_t event)
{
    char *path = memory_format("%s%s", way->folder, name);
    int failure = watched_files_look(folders->files, path, way->pattern, event);
    if (failure == EISDIR && !strpbrk(folders->files->patterns->items[way->pattern].glob, "*?["))
        note_trouble(folders, path, "it is a folder; add /* to take the files in it");
    else if (failure && failure != EISDIR && !is_absence(failure))
        note_trouble(folders, path, strerror(failure));
    free(path);
}

/* Returns how much of `rest` is whole folders without a wildcard, which need not be read. */
static size_t plain_folders(const char *rest)
{
    size_t length = strcspn(rest, WILDCARDS);
    while (length > 0 && rest[length - 1] != '/')
        length--;
    return length;
}

/* Finds what matches `rest` beneath `above`. Where a wildcard has led to `above`, it need not have
 * the folders that come next. The watch is set before the reading, so no file falls between. */
static void walk(struct watched_folders *folders, size_t pattern, const char *above,
                 const char *rest)
{
    size_t plain = plain_folders(rest), length = strcspn(rest + plain, "/");
    struct way way = {.folder = memory_format("%s%.*s", above, (int)plain, rest),
                      .name = memory_format("%.*s", (int)length, rest + plain),
                      .last = !rest[plain + length],
                      .pattern = pattern};
    watch(folders, &way);
    DIR *listing = opendir(way.folder);
    int failure = listing ? 0 : errno;
    while (listing) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        failure = errno;
        if (!entry)
            break;
        if (!matches(&way, entry->d_name))
            continue;
        if (way.last) {
            look(folders, &way, entry->d_name, 0);
        } else {
            char *inner = memory_format("%s%s", way.folder, entry->d_name);
            walk(folders, pattern, inner, rest + plain + length);
            free(inner);
        }
    }
    if (listing)
        closedir(listing);
    if (failure && !(*above && is_absence(failure)))
        note_trouble(folders, way.folder, strerror(failure));
    free(way.folder);
    free(way.name);
}

static void unwatch_if_unused(const char *key, void *ways, void *context)
{
    (void)ways;
    const struct watched_folders *folders = context;
    if (!map_get(&folders->watches, key))
        inotify_rm_watch(folders->inotify, (int)strtol(key, NULL, 10));
}

void watched_folders_open(struct watched_folders *folders, struct watched_files *files)
{
    *folders = (struct watched_folders){
        .files = files, .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .stale = true};
}

void watched_folders_scan(struct watched_folders *folders)
{
    struct map former = folders->watches;
    free(folders->trouble);
    *folders = (struct watched_folders){.files = folders->files, .inotify = folders->inotify};
    const struct config_paths *patterns = folders->files->patterns;
    watched_files_begin_scan(folders->files);
    for (size_t i = 0; i < patterns->count; i++)
        walk(folders, i, "", patterns->items[i].glob);
    watched_files_end_scan(folders->files);
    map_each(&former, unwatch_if_unused, folders);
    map_clear(&former, free_ways);
    if (folders->files->full && !folders->trouble)
        folders->trouble = memory_format(
            "too many files match (the limit is %d); the rest wait until some are removed",
            LIMIT_WATCHED_FILES);
}

static void take_event(struct watched_folders *folders, const struct inotify_event *event)
{
    if (event->mask & IN_Q_OVERFLOW) {
        watched_files_forget_writers(folders->files);
        folders->stale = true;
    }
    char key[KEY_SIZE];
    const struct way *way = map_get(&folders->watches, key_of(event->wd, key));
    for (; way; way = way->next) {
        if (event->len > 0 && !matches(way, event->name))
            continue;
        if (event->len > 0 && way->last)
            look(folders, way, event->name, event->mask);
        else if (!(event->mask & FILE_EVENTS))
            folders->stale = true;
    }
}

void watched_folders_read_events(struct watched_folders *folders)
{
    static _Alignas(struct inotify_event) char events[EVENTS_BYTES];
    ssize_t size = read(folders->inotify, events, sizeof(events));
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(events + at);
        take_event(folders, event);
        at += (ssize_t)(sizeof(*event) + event->len);
    }
}
