/* All the activations and templates. Events only note what has happened; worker_table_review() then
 * decides afresh what to start, kill and report. */
#pragma once

#include "activator/activation.h"
#include "common/map.h"

struct worker_table {
    const struct setup *setup;
    struct templates templates;
    struct activations activations; /* oldest first */
    struct map by_secret;
    struct map targets;  /* by address_key(), with a prefix for those of checks */
    size_t targets_kept; /* when they were last swept */
    int64_t deadline;
    int64_t stopping_since; /* or NEVER */
    bool room_asked;
    int leaving; /* at the last review */
};

void worker_table_open(struct worker_table *table, const struct setup *setup);

/* The table must be empty. */
void worker_table_close(struct worker_table *table);

/* Adds an activation that waits, if its address resolves under `config`. */
struct activation *worker_table_add(struct worker_table *table, const char *secret,
                                    const struct address *address, const struct config *config,
                                    struct error *error);

void worker_table_activate(struct worker_table *table, const char *secret,
                           const struct address *address, bool checks);
void worker_table_refuse(struct worker_table *table, const char *secret, const char *reason);
struct activation *worker_table_find(const struct worker_table *table, const char *secret);

/* A `pid` that is neither a worker nor a template is ignored. */
void worker_table_reaped(struct worker_table *table, pid_t pid, int status, int64_t now);

/* How long the host has, in a stop, to end a worker of `service` itself: it waits for stop_timeout,
 * and then gives the steps kill_grace. */
int64_t worker_table_stop_limit(const struct config_service *service);

/* Nothing starts any more, and each worker is terminated once that limit has passed. A second call
 * kills the templates. */
void worker_table_stop(struct worker_table *table, int64_t now);
void worker_table_drop_templates(struct worker_table *table, int64_t now);
void worker_table_kill_all(struct worker_table *table, const char *reason);

/* Tells a new host of every service that is not ok. */
void worker_table_announce(struct worker_table *table);

/* Both apply to every address of `type`. The first forgets its failed starts, and the second drops
 * its templates. */
void worker_table_reset(struct worker_table *table, const char *type);
void worker_table_recycle(struct worker_table *table, const char *type, int64_t now);

/* Call this when the setup has been given a new config. */
void worker_table_reconfigure(struct worker_table *table, int64_t now);

/* The activator's children that are not workers, templates or orphans. Each is 0 if it is not
 * running. */
struct other_children {
    pid_t host, checker;
};

/* Returns when to call again. */
int64_t worker_table_review(struct worker_table *table, struct other_children others, int64_t now);

/* The first ignores templates, because they own nothing in the store. The second counts them
 * too. */
bool worker_table_workers_gone(const struct worker_table *table);
bool worker_table_empty(const struct worker_table *table);
