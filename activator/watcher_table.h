/* Keeps a watcher running for each service that has `paths`, while a host is up. It passes each
 * report to the host without reading it, and takes no other from that watcher until the host has
 * answered. A new watcher finds every file again, so one may be killed at any time. */
#pragma once

#include "activator/setup.h"

struct watcher_table {
    const struct setup *setup;
    LIST_HEAD(, watcher_process) all;
    int64_t started; /* how many so far, which numbers them */
    bool on;
};

/* A host is up. */
void watcher_table_start(struct watcher_table *table);

/* Kills them all, and does not wait, because one may hang on a dead disk. */
void watcher_table_stop(struct watcher_table *table);

/* Replaces those that the present config has outdated. */
void watcher_table_reconfigure(struct watcher_table *table);

void watcher_table_answer(struct watcher_table *table, int64_t number, bool stored);

/* A `pid` that is no watcher's is ignored. */
void watcher_table_reaped(struct watcher_table *table, pid_t pid, int status);

/* Starts those that are due. Returns when to call it again. */
int64_t watcher_table_review(struct watcher_table *table, int64_t now);
