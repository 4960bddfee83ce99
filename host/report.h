/* Writes the `status` and `health` objects. */
#pragma once

#include "host/state.h"

struct report_facts {
    const json_t *counts; /* as in store_counts, or NULL */
    const char *trouble;  /* why the store cannot commit, or NULL */
};

json_t *report_status(const struct host *host, const struct report_facts *facts);

/* Of one service, or with NULL of them all. Causes, which may name files, are only for those who
 * are `trusted`. */
json_t *report_health(const struct host *host, const struct report_facts *facts,
                      const struct config_service *only, bool trusted);
