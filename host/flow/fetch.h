/* Gets what a run has left in the store: large payloads, variables and unread messages.
 *
 * A request that needs one of those is parked before any rule sees it, and later requests are
 * parked behind it. To the rules this is no different from a slow connection, so they never meet
 * something that is missing. Requests from inside a step need nothing, and are never parked. */
#pragma once

#include "host/flow/model.h"

void fetch_init(struct fetch *fetch);
void fetch_clear(struct fetch *fetch);

/* Takes the contents of an outcome whose payload is left in the store. Requests are parked until it
 * has been applied, as they would have come after it. */
void fetch_outcome_later(struct flow *flow, struct mail *item);

/* Returns false if the request can be taken now. */
bool fetch_park(struct flow *flow, uint64_t caller, const struct frame *request);

/* Begins an operation that has been put off, as soon as the store has given what it needs. */
void fetch_take_up(struct flow *flow, struct node *node);

/* Moves out the oldest parked request, if it can be taken now. */
bool fetch_unpark(struct flow *flow, uint64_t *caller, struct frame *request);

bool fetch_pending(const struct flow *flow);

/* These work as flow_wants() and flow_supply() do. */
struct want *fetch_wants(struct flow *flow, size_t *count);
void fetch_supply(struct flow *flow, const struct want *want, struct supply *supply);
