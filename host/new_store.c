#include "host/new_store.h"

#include "common/location.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/store/driver.h"
#include "host/store/store.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool open_once(const struct config *config, bool must_exist, struct error *error)
{
    struct driver *driver = store_driver(&(struct store_options){.location = config->store,
                                                                 .machine = config->machine,
                                                                 .lease = config->lease,
                                                                 .must_exist = must_exist});
    struct moment now;
    driver->begin(driver, &(struct intent){0}, &now);
    bool opened = driver->commit(driver);
    *error = driver->trouble;
    driver->close(driver);
    return opened;
}

static bool has_content(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 && file.st_size > 0;
}

/* A -wal may hold the last commits of a file that was moved away. An empty one and the -shm hold
 * nothing, but a daemon that lost the old file may still have them open. */
static bool clear_remains(const char *path, struct error *error)
{
    char *wal = memory_format("%s-wal", path), *shm = memory_format("%s-shm", path);
    bool clear =
        !has_content(wal) || error_set(error, ERROR_CONFLICT,
                                       "%s is part of the missing store; move it away first", wal);
    if (clear) {
        unlink(wal);
        unlink(shm);
    }
    free(wal);
    free(shm);
    return clear;
}

static bool make(const struct config *config, const char *shown, struct error *error)
{
    bool file = !location_is_postgres(config->store);
    if (file ? has_content(config->store) : open_once(config, true, error))
        return error_set(error, ERROR_CONFLICT, "there is a store at %s already", shown);
    return (!file || clear_remains(config->store, error)) && open_once(config, false, error);
}

int new_store_main(const struct config *config)
{
    struct error error;
    char *shown = location_shown(config->store);
    bool made = make(config, shown, &error);
    const char *said = made ? shown : error.message;
    char *printable = text_printable(said, strlen(said));
    (void)fprintf(stderr, made ? "Made an empty store at %s\n" : "roused: %s\n", printable);
    free(printable);
    free(shown);
    return made ? EXIT_SUCCESS : error_exit_status(error.code);
}
