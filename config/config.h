/* The daemon's configuration, loaded and checked. Paths are absolute; durations are milliseconds,
 * or NEVER. */
#pragma once

#include "common/address.h"
#include "common/error.h"
#include "common/map.h"

#include <stdint.h>
#include <stdio.h>

struct config_strings {
    char **items;
    size_t count;
};

struct config_rapid_fail {
    int count;
    int64_t interval;
};

struct config_service {
    struct address address; /* what new instances get */
    struct config_strings former_services, args, environment;
    int max_workers, concurrency, max_attempts;
    int64_t idle_timeout, unload_after, ownership_timeout;
    int64_t start_timeout, ping_timeout, stop_timeout;
    struct config_rapid_fail rapid_fail;
    bool suspend_on_error;
};

struct config_site {
    char *name, *root;
};

struct config {
    char *path, *store, *run_dir, *machine;
    int64_t detection_period, lease;
    int max_workers, max_starting;
    struct config_site *sites;
    size_t site_count;
    struct config_service *services;
    size_t service_count;
    struct map by_type; /* for config_service() */
};

/* NULL if there are mistakes, after printing them all to `mistakes` as FILE:LINE: what is wrong. */
struct config *config_load(const char *path, FILE *mistakes);
void config_free(struct config *config);

/* NULL if the type is not declared. Faster than linear. */
const struct config_service *config_service(const struct config *config, const char *type);

/* The service that may run `address` on this machine, or NULL with the reason. Looks only at names:
 * the site must be the type's, the application must stay under it, and the service must be the
 * type's `service` or one of its `former_services`. */
const struct config_service *config_resolve(const struct config *config,
                                            const struct address *address, struct error *error);
