/* Folds the -wal into the database, safely beside other daemons. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

/* Holds other writers off meanwhile, so that the next commit can start the -wal over. False if a
 * writer or a reader was still in the way after `patience`. `db` must not be in a transaction. */
bool checkpoint_run(sqlite3 *db, int64_t patience);
