/* A VFS between SQLite and the real files. It fails on demand, counts, and remembers what has been
 * synced, which is all that a power cut is sure to leave. */
#pragma once

#include <stdbool.h>

struct disk {
    _Atomic int read_result, write_result, sync_result; /* SQLITE_OK, or the failure to give */
    _Atomic int writes_allowed;                         /* before `write_result` applies */
    _Atomic int writes, syncs;
    void (*before_sync)(void); /* set it before any file is opened, for disk_cut() to work */
};

extern struct disk disk;

/* Makes it the default VFS of this process. */
void disk_install(void);

/* Writes to `folder` the files as a power cut would leave them. Of the sectors that were written
 * but not synced, none survive; or with a `seed`, some do. */
void disk_cut(const char *folder, unsigned seed);
