/* Writes the `health` object. It is `down` while the daemon cannot take work for long, `degraded`
 * while anything else needs attention, and otherwise `ok`. */
#pragma once

#include "host/commands/status_json.h"

/* Returns the `health` object of the type `only`, or of every type if that is NULL. A problem's
 * cause may name files, instances and steps, so it is shown only to a caller who may use what it
 * concerns. */
json_t *health_json(const struct host *host, const struct status_json_facts *facts,
                    const char *only, const struct caller *caller);
