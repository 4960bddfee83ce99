/* A grant saves a step one of its two round trips. It goes with the frame that wakes some code, and
 * is the first try of the step that this code is expected to ask for next. If the code does so in
 * time, the worker sends the request as `granted` and begins the try without waiting.
 *
 * A grant is given only where that request would have got its try at once, and where no other code
 * of the run is under way. A cancel, a timeout or a drain that comes between the grant and the
 * request finds the step running, as if the request had been quicker. */
#pragma once

#include "host/flow/parse.h"

/* Only these can be granted. The other steps are written to the store before they begin. */
bool grant_is_plain_step(const struct parsed_request *parsed);

/* `body` has made a sound request, which is yet to be opened. */
void grant_note_request(const struct flow *flow, const struct body *body,
                        const struct parsed_request *parsed);

/* See flow_grant(). */
bool grant_add(struct flow *flow, const struct flow_answer *answer, struct flow_span life);

/* The body's grant, if it has one, can no longer be taken. */
void grant_close(struct body *body);
