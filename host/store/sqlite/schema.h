/* Tells a Rouse store from any other database, and brings it up to this version. */
#pragma once

#include "common/error.h"

#include <sqlite3.h>

/* Reads only. Returns SQLite's result code. Sets `refusal` for a database that must not be used;
 * otherwise `*version` is the store's, or 0 for an empty database. */
int schema_inspect(sqlite3 *db, int *version, struct error *refusal);

/* Applies the missing migrations in one transaction, so that daemons that start together migrate
 * once. Returns SQLite's result code; after a failure, close the connection. */
int schema_migrate(sqlite3 *db, struct error *refusal);
