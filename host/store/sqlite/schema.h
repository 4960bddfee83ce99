/* Tells a Rouse store from any other database, and brings it up to this version. */
#pragma once

#include "host/store/driver.h"

#include <sqlite3.h>

/* Only reads, and returns SQLite's result code. It sets `refusal` for a database that must not be
 * used. Otherwise `*version` is the store's, or 0 for an empty database. */
int schema_inspect(sqlite3 *db, int *version, struct error *refusal);

/* Applies the missing migrations in one transaction, so that daemons that start together migrate
 * once. While another daemon's lease forbids that, `refusal` is ERROR_UNAVAILABLE. Returns SQLite's
 * result code. After a failure or a refusal, close the connection. */
int schema_migrate(sqlite3 *db, const char *machine, const struct moment *now,
                   struct error *refusal);
