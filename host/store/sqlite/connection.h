/* Opens the SQLite file with the settings that durability needs, and puts its failures in words. */
#pragma once

#include "host/store/driver.h"
#include "host/store/options.h"
#include "host/store/sqlite/boot.h"
#include "host/store/sqlite/files.h"

#include <sqlite3.h>
#include <stdint.h>

struct connection {
    char *path, *machine;
    sqlite3 *db;     /* NULL while closed */
    bool must_exist; /* a missing file is refused */
    bool known;      /* it has existed, so a missing file is waited for */
    bool noted;      /* `files` are those of `db` */
    bool saved;      /* a file is lost, and the database has been given all that the -wal held */
    struct files files;
    struct boot boot;
    int64_t patience; /* how long to wait for a lock */
    int64_t waiting_since;
    enum fault fault;     /* of the last connection_trouble() */
    int checkpoint_tried; /* the length of the log when a checkpoint last failed, or 0 */
};

void connection_init(struct connection *connection, const struct store_options *options);
void connection_clear(struct connection *connection);

/* Fails with ERROR_INVALID for a file that must not be used, and otherwise with
 * ERROR_UNAVAILABLE. */
bool connection_open(struct connection *connection, const struct moment *now, struct error *error);
void connection_close(struct connection *connection);

/* Fails if one of the open files is no longer at its path, and then saves what was committed. Call
 * it outside a transaction. */
bool connection_check(struct connection *connection, struct error *error);

/* Folds the -wal into the database, and cuts it to nothing. Call it outside a transaction. */
bool connection_empty_log(struct connection *connection);

/* Sets ERROR_UNAVAILABLE for one of SQLite's result codes, and returns false. */
bool connection_trouble(struct connection *connection, int result, struct error *error);
