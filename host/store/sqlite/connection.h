/* Opens the SQLite file with the settings that durability needs, and puts its failures in words. */
#pragma once

#include "host/store/driver.h"

#include <sqlite3.h>
#include <stdint.h>

struct connection {
    char *path, *machine;
    sqlite3 *db;      /* NULL while closed */
    bool opened;      /* it has been open, so a missing file is not created anew */
    int64_t patience; /* how long to wait for a lock */
    int64_t waiting_since;
    enum fault fault;     /* of the last connection_trouble() */
    int checkpoint_tried; /* the length of the log when a checkpoint last failed, or 0 */
};

/* Fails with ERROR_INVALID for a file that must not be used, and otherwise with
 * ERROR_UNAVAILABLE. */
bool connection_open(struct connection *connection, const struct moment *now, struct error *error);
void connection_close(struct connection *connection);

/* Fails if the open file is no longer the one at the path, since whatever was written to it would
 * be lost. */
bool connection_check(struct connection *connection, struct error *error);

/* Sets ERROR_UNAVAILABLE for one of SQLite's result codes, and returns false. */
bool connection_trouble(struct connection *connection, int result, struct error *error);
