/* Finds the files that match a watcher's patterns. A scan finds them all, and between scans inotify
 * tells of changes in the folders that the last scan read. */
#pragma once

#include "activator/watched_files.h"

struct watched_folders {
    struct watched_files *files;
    int inotify;        /* -1 if the kernel gave none, and then only the scans find files */
    struct map watches; /* from a watch descriptor, in decimal, to the ways to its folder */
    size_t watch_bytes;
    bool stale;    /* only a scan can tell what has happened */
    char *trouble; /* the first that the last scan met, or NULL */
};

void watched_folders_open(struct watched_folders *folders, struct watched_files *files);
void watched_folders_scan(struct watched_folders *folders);

/* Takes in some of the events that wait. */
void watched_folders_read_events(struct watched_folders *folders);
