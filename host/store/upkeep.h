/* The operations for schedules and purging. They are part of operation.h, whose terms they keep. */
#pragma once

#include "common/instance.h"

/* A schedule that has got further than this past the time was run by a wrong clock. */
#define STORE_CLOCK_SLIP_MS INT64_C(172800000)

struct store_schedule {
    char *type, *name; /* in */
    char *rule;        /* any text that changes when its times do */
    int64_t through;   /* out: every time up to this one has been dealt with */
};

/* This machine's schedules, in place of those that it declared before. One that is new, has another
 * rule, or was dropped meanwhile goes on from now. */
struct store_declare {
    struct store_schedule *schedules;
    size_t count;
};

/* Moves a schedule on from `after` to `at`, and does nothing if it has already left `after`. Each
 * skip is counted and raises an alert. ERROR_NOT_FOUND if it was never declared. */
struct store_fire {
    struct address address; /* in */
    char *name;
    struct blob *input;
    int64_t after, at;
    int64_t missed; /* the first of some times that are skipped, or 0 */
    bool starts;    /* an instance for `at`, unless that would overlap */
    bool may_overlap;
    int64_t through; /* out */
    char *started;   /* its id, or NULL */
    json_t *skips;   /* the reasons, or NULL */
};

struct store_schedules {
    /* out: {TYPE: {NAME: {"last_due", "last_success", "last_instance", "last_status", "skipped"}}},
     * as in the `schedule` object of docs/protocol.md */
    json_t *types;
};

/* A place among the finished instances. Zeroed, it is both the start and the end. */
struct store_cursor {
    int64_t address, finished, row;
};

/* Deletes, or only counts, one small batch of the instances that had finished by `before`. */
struct store_purge {
    char *type; /* in; NULL for any */
    int64_t before;
    bool by_status, dry_run;
    enum instance_status status;
    struct store_cursor after;
    int64_t purged; /* out */
    struct store_cursor next;
};
