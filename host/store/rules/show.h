/* Describes instances to clients. */
#pragma once

#include "host/store/rules/state.h"

enum show_column {
    SHOW_CREATED,
    SHOW_UPDATED,
    SHOW_PARENT,        /* its id */
    SHOW_OWNER_MACHINE, /* null when unlocked */
    SHOW_LEASE_LEFT,    /* negative once it has expired; 0 if that was in another boot */
    SHOW_UNDONE,
    SHOW_SCHEDULE, /* its name, or null */
    SHOW_SCHEDULED,
    SHOW_OWNER_SOLE,
};

/* The object that `show` and `list` share. */
json_t *show_describe(struct transaction *tx, const struct state *state);

/* The whole `show` object. Its `problem` and `held` are null, because only a host knows them. */
json_t *show_in_full(struct transaction *tx, const struct state *state);

/* The `schedule` field of that object. `name` may be NULL. */
json_t *show_schedule(const char *name, int64_t at);

/* Prefetches what describing these instances needs. */
void show_prefetch(struct transaction *tx, const store_row *rows, size_t count);

/* Returns `started_by`, which is null if that is not known. */
json_t *show_starter(const struct state *state);
