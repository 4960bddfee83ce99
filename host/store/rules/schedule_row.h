/* A schedule's row in memory, and the outcomes that it keeps. */
#pragma once

#include "host/store/rules/sql.h"

struct schedule_row {
    struct value type, name; /* borrowed from the caller */
    int64_t through;
    bool paused;
    bool declared;    /* the machine that last declared it has not dropped it since */
    char *rule;       /* NULL unless a config may have it */
    char *definition; /* NULL unless it was added at run time */
    json_t *outcomes, *boots;
};

/* Locks and reads the row. If there is none, there is nothing to clear. */
bool schedule_row_lock(struct transaction *tx, const char *type, const char *name,
                       struct schedule_row *row);

/* The same, but a missing row is the operation's ERROR_NOT_FOUND. With `make`, it is made instead,
 * for a schedule that is new or is about to be declared. */
bool schedule_row_find(struct transaction *tx, const char *type, const char *name, bool make,
                       struct schedule_row *row);

void schedule_row_clear(struct schedule_row *row);

/* Keeps how the schedule's time `at` went. `id` and `reason` may be NULL. */
void schedule_row_note(struct transaction *tx, struct schedule_row *row, int64_t at, const char *id,
                       const char *status, const char *reason);

/* Keeps that this machine is in `boot`, and returns whether that is news. */
bool schedule_row_boot(struct transaction *tx, struct schedule_row *row, const char *boot);

/* Returns a new array from the column `outcomes`. */
json_t *schedule_row_outcomes(const struct value *column);
