/* The daemon's configuration, loaded and checked. Paths are absolute; durations are milliseconds,
 * or NEVER; sizes are bytes. A config never changes once it is loaded. */
#pragma once

#include "common/address.h"
#include "common/error.h"
#include "common/map.h"

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/types.h>

enum {
    CONFIG_NICE_OFF = 100 /* workers keep the daemon's niceness */
};

struct config_strings {
    char **items;
    size_t count;
};

struct config_rapid_fail {
    int count;
    int64_t interval;
};

/* At most `count` in any `interval`. A count of 0 is off. */
struct config_rate {
    int count;
    int64_t interval;
};

struct config_schedule {
    char *name, *cron;
    char *timezone, *input; /* or NULL */
    bool may_overlap, skip_missed;
};

struct config_schedules {
    struct config_schedule *items;
    size_t count;
};

struct config_group {
    char *name; /* as written; NULL if the key is not set, and then gid means nothing */
    gid_t gid;
};

/* Who a process runs as. The config owns these, and services with the same identity share one. */
struct config_identity {
    char *name, *home; /* for USER and HOME; never NULL */
    uid_t uid;
    gid_t gid;
    gid_t *groups; /* supplementary */
    size_t group_count;
    bool inherited; /* it is the one that roused was started with, so there is nothing to set */
};

struct config_service {
    struct address address; /* what new instances get */
    const char *site_root;  /* of address.site */
    struct config_strings former_services, args, environment;
    char *user;                             /* as written, or NULL */
    struct config_group group, allow_group; /* as written */
    const struct config_identity *identity; /* of its workers; never NULL */
    int min_workers, max_workers, concurrency, max_attempts;
    int max_running, max_instances; /* 0 is off */
    struct config_rate rate;
    int64_t idle_timeout, template_idle_timeout, unload_after, ownership_timeout;
    int64_t start_timeout, ping_timeout, stop_timeout;
    struct config_rapid_fail rapid_fail;
    int64_t recycle_after;                   /* NEVER is off */
    int64_t recycle_memory, memory_max;      /* 0 is off */
    int recycle_runs, tasks_max, open_files; /* 0 is off */
    int cpu_max;                             /* in per cent of one CPU; 0 is off */
    int nice;                                /* -20 to 19, or CONFIG_NICE_OFF */
    bool no_new_privileges, suspend_on_error;
    char *on_failure; /* a declared type, or NULL */
    int64_t retention;
    struct config_schedules schedules;
};

struct config_site {
    char *name, *root;
};

struct config {
    char *path, *folders_dir, *run_dir, *machine;
    char *store;               /* may hold a password: show only location_shown() of it */
    char *services_dir, *user; /* or NULL */
    const struct config_identity *identity; /* of the host; never NULL */
    struct config_group admin_group;
    char *listen, *token_file; /* or NULL */
    char *token;               /* from token_file, if there is a `listen` */
    bool json_log;
    int64_t detection_period, lease;
    int max_workers, max_starting;
    struct config_site *sites;
    size_t site_count;
    struct config_service *services;
    size_t service_count;
    struct map by_type; /* for config_service() */
    struct config_identity **identities;
    size_t identity_count;
    size_t references;
};

/* NULL if there are mistakes, after printing them all to `mistakes` as FILE:LINE: what is wrong. */
struct config *config_load(const char *path, FILE *mistakes);

/* Adds a reference, and returns `config`. A new config has one; config_free() drops one. Neither is
 * thread-safe. */
struct config *config_ref(const struct config *config);
void config_free(struct config *config);

/* Carry a checked config to a process that may not read its files. config_from_json() looks at no
 * file and no user database, and does not check the values again: it is only for a trusted sender.
 */
json_t *config_to_json(const struct config *config);
struct config *config_from_json(const json_t *json, struct error *error);

/* Whether a worker started under `a` is as good as one started under `b`, at the same address: the
 * site's root, the identity, and every key that is fixed once a process has started are the same.
 * The two may belong to different configs. */
bool config_same_process(const struct config_service *a, const struct config_service *b);

/* False, with the key in the reason, if going from one to the other needs a restart. */
bool config_reloadable(const struct config *old, const struct config *new, struct error *error);

/* False if `listen` is not an address; that of a loaded config is. */
bool config_listen_address(const char *listen, struct sockaddr_storage *address);

/* NULL if the type is not declared. Faster than linear. */
const struct config_service *config_service(const struct config *config, const char *type);

/* The service that may run `address` on this machine, or NULL with the reason. Looks only at names:
 * the site must be the type's, the application must stay under it, and the service must be the
 * type's `service` or one of its `former_services`. */
const struct config_service *config_resolve(const struct config *config,
                                            const struct address *address, struct error *error);
