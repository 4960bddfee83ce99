/* Watches the three files of an open store: the database, its -wal and its -shm. SQLite goes on
 * writing to one that has been deleted, and whatever it wrote there would be lost. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <sys/types.h>

enum files_part {
    FILES_DATABASE,
    FILES_WAL,
    FILES_SHM,
    FILES_COUNT,
};

struct files {
    struct files_file {
        char *path;
        dev_t device;
        ino_t inode;
    } parts[FILES_COUNT];
    int changes; /* readable once one of them may have been moved or deleted; or -1 */
};

void files_open(struct files *files);
void files_close(struct files *files);

/* Takes note of the files that `db` has open. `path` is the name that it was opened by. */
void files_note(struct files *files, const char *path, sqlite3 *db);

/* Reads all that `changes` has to say. */
void files_clear_changes(const struct files *files);

/* Says which file's path no longer leads to it, as a cause for a message. NULL if all are there. */
const char *files_lost(const struct files *files);

/* Whether another program has since opened the database with a -wal or -shm of its own, so that
 * folding our -wal into the database could damage it. */
bool files_contested(const struct files *files);
