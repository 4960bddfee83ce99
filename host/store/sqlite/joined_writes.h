/* Joins a commit's writes to the -wal, where SQLite would make two system calls for each page.
 *
 * The bytes are held back only from the start of a COMMIT until its sync. SQLite shows a commit to
 * other connections after that, so none of them can tell. */
#pragma once

#include <sqlite3.h>

/* SQLite's own file layer takes less than 128 KiB at a time. */
#define JOINED_WRITES_BYTES (96 << 10)

struct joined_writes {
    sqlite3_io_methods methods; /* these stand in for the file's own, and must come first */
    const sqlite3_io_methods *own;
    sqlite3_file *file;
    sqlite3_int64 offset;
    int size;
    char *bytes;
};

/* Call these just before and just after a COMMIT. What a failed one has left unwritten is dropped.
 */
void joined_writes_begin(struct joined_writes *joined, sqlite3 *db);
void joined_writes_end(struct joined_writes *joined);

/* Frees the buffer, which the next commit makes again. */
void joined_writes_clear(struct joined_writes *joined);
