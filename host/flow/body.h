/* Bodies of user code: handing them out under a handle, interrupting them, and taking their end. */
#pragma once

#include "host/flow/model.h"

/* Gives `node` a body. Unless `directive` is NULL, takes it and sends it to `caller` with the new
 * handle. */
struct body *body_begin(struct flow *flow, struct node *node, uint64_t caller, json_t *directive,
                        struct blob *payload);

/* NULL unless the handle's code is running. */
struct body *body_find(const struct flow *flow, int64_t handle);

/* Call it after an operation has been opened or closed in the body. */
void body_update(struct flow *flow, struct body *body, bool concurrent);

/* Ends its waits, and those of the bodies inside it, except undos. Only the first counts. */
void body_interrupt(struct flow *flow, struct body *body, enum interruption interruption);

/* Notes how its last call went. `failure` is NULL for a success. */
void body_note_call(struct body *body, enum error_code code, int64_t status, const char *failure);

/* The code has returned. What it left open is interrupted, and its node goes on once that is over.
 */
void body_end(struct flow *flow, struct body *body, int64_t status, const char *message);

/* For a try, which has nothing open and may be followed by another. */
void body_discard(struct flow *flow, struct body *body);
