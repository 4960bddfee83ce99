/* Writes the `status` and `health` objects. */
#pragma once

#include "host/base/access.h"
#include "host/base/context.h"

struct status_json_facts {
    const json_t *counts;    /* as in store_counts, or NULL */
    const json_t *schedules; /* as in store_counts, or NULL */
    const char *trouble;     /* why the store cannot commit, or NULL */
};

/* Returns the `status` object, with only the types that the caller may use. */
json_t *status_json(const struct host *host, const struct status_json_facts *facts,
                    const struct caller *caller);

/* Returns the `health` object of the type `only`, or of every type if that is NULL. A problem's
 * cause may name files, so it is shown only to a caller who may use what it concerns. */
json_t *status_json_health(const struct host *host, const struct status_json_facts *facts,
                           const char *only, const struct caller *caller);
