/* Writes the `status` and `health` objects. */
#pragma once

#include "host/base/access.h"
#include "host/base/context.h"

struct status_json_facts {
    const json_t *counts;    /* as in store_counts, or NULL */
    const json_t *schedules; /* likewise */
    const char *trouble;     /* why the store cannot commit, or NULL */
};

/* Only of the types that the caller may use. */
json_t *status_json(const struct host *host, const struct status_json_facts *facts,
                    const struct caller *caller);

/* Of one type, or with NULL of them all. Causes, which may name files, are only for those who may
 * use what they concern. */
json_t *status_json_health(const struct host *host, const struct status_json_facts *facts,
                           const char *only, const struct caller *caller);
