/* Wakes code that runs beside other code one piece at a time, and in the same order on every run.
 *
 * Such a reply or directive has a turn, which is recorded. The other rules take it for sent, but it
 * waits here until it is saved, the earlier turns have gone, and the code that the last one woke
 * has come to rest. docs/flow.md has the rules, under "The order of answers". */
#pragma once

#include "host/flow/model.h"

/* Notes which turns the journal holds. Call it once the inbox has been applied. */
void order_load(struct flow *flow);
void order_clear(struct order *order);

/* The node's call has just been opened. */
void order_opened(struct flow *flow, struct node *node);

/* These send a node's last reply, and the directive that begins its body, now or in their turn.
 * Both take `header` and share `payload`. */
void order_reply(struct flow *flow, struct node *node, json_t *header, struct blob *payload);
void order_begin(struct flow *flow, struct node *node, uint64_t caller, json_t *header,
                 struct blob *payload);

/* The body's code has made a call, or has ended. */
void order_rested(struct flow *flow, struct body *body);

/* Takes a `settled` request. */
void order_settled(struct flow *flow, uint64_t caller, const json_t *header);

/* Moves the next answer to `released`, if its turn has come and it was decided in one of the sets
 * up to `saved`. Returns the body that it wakes, or NULL. */
struct body *order_release(struct flow *flow, uint64_t saved, struct flow_decisions *released);

/* Sends all that still waits, because the workflow is over. */
void order_flush(struct flow *flow);

/* Whether an answer waits that this run will still send. */
bool order_pending(const struct flow *flow);
