/* Keeps a full disk from wedging the store.
 *
 * - The file is grown before a commit, and not at the checkpoint. So a checkpoint needs no space,
 *   and the log can always be emptied.
 * - A reserve, which is a file beside the store, holds space for the log of the transactions that
 *   have to work on a full disk. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one knows nothing yet. */
struct space {
    int64_t pages; /* the file is known to have room for this many */
    bool reserved; /* the reserve is known to be whole */
    sqlite3_stmt *size_query;
};

/* Call this before the connection is closed. */
void space_forget(struct space *space);

/* Makes the file long enough for the open transaction. Returns one of SQLite's result codes. */
int space_provide(struct space *space, sqlite3 *db, const char *path);

/* Makes as much of the reserve as there is space for. */
void space_reserve(struct space *space, const char *path);
void space_release(struct space *space, const char *path);

/* Makes the reserve, once the log has been emptied. Returns whether there is then room for ordinary
 * work, on the disk or in the file's free pages. */
bool space_make_room(struct space *space, sqlite3 *db, const char *path);
