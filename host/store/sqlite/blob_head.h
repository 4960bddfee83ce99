/* The SQL function blob_head(table, column, rowid), which gives the first PREVIEW_READ_BYTES of a
 * blob that has at least so many. SQLite's own substr() would read the whole blob into memory. */
#pragma once

#include <sqlite3.h>

/* Returns SQLite's result code. */
int blob_head_define(sqlite3 *db);
