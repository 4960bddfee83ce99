/* Judges a request by its caller and its header, before memory is spent on the rest of it. */
#pragma once

#include "host/base/call.h"

/* Whether the caller may use no type, and has no worker that is still finishing its runs. */
bool screen_is_outsider(struct host *host, const struct caller *caller);

/* Whether the request's payload is worth reading. If not, the request is going to be refused, or
 * has no use for a payload. */
bool screen_wants_payload(struct host *host, const struct caller *caller, const json_t *header);

/* Returns the type of the run that makes the request, or NULL if it is a client's. */
const char *screen_type_of_run(struct host *host, const struct caller *caller,
                               const json_t *header);
