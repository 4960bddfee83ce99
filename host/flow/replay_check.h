/* Checks that the code still fits its journal. Where it does not, the instance is suspended, the
 * check returns false, and the call is never answered. If an operator has accepted the changes, or
 * the instance is cancelled, the journal is adjusted to the code instead, as far as loss.h allows.
 */
#pragma once

#include "host/flow/parse.h"

/* Checks a request whose key is recorded. Sets `*node` to NULL if that record has been set
 * aside. */
bool replay_check_recorded(struct flow *flow, struct node **node,
                           const struct parsed_request *parsed);

/* Checks a request whose key is not recorded. */
bool replay_check_new(struct flow *flow, struct body *body, const struct parsed_request *parsed);

/* Whether the code of `node` has come past all that earlier runs recorded of it. */
bool replay_check_on_new_ground(const struct flow *flow, const struct node *node);

/* Adds "replaying" to a reply or directive that wakes the code of `node`, if the journal shows that
 * what comes next there has run before. Returns `header`. */
json_t *replay_check_mark_replaying(const struct flow *flow, const struct node *node,
                                    json_t *header);

/* Checks a body whose code has returned. */
bool replay_check_end(struct flow *flow, struct body *body);

/* Checks the workflow when its code is about to start over. */
bool replay_check_continue(struct flow *flow, struct body *body);
