/* Rewinds a finished instance's journal for `rouse rerun`. docs/operating.md gives the rules. */
#pragma once

#include "common/instance.h"
#include "common/rewind.h"

struct rerun_request {
    const char *from;       /* a step's name, path or number */
    bool force;             /* once steps may run again */
    bool round_start_known; /* the store knows the variables as they were when the round began */
};

/* Takes the contents of `original`, which needs only its records, and those without payloads.
 *
 * `*repeats` becomes a new object {"repeats", "repeat_count"}, as in the reply to `rerun`. On
 * failure there is nothing to clear. */
bool rerun_plan(struct instance *original, const struct rerun_request *request,
                struct rewind *rewind, json_t **repeats, struct error *error);
