/* What becomes of the messages that were sent by key and that an instance ends without reading.
 * Their senders cannot know that they came too late. Both functions leave writing `state` to the
 * caller. */
#pragma once

#include "host/store/rules/state.h"

/* Hands them to a successor at `address`. The instance is about to complete, and still has its
 * keys. */
void unread_restart(struct transaction *tx, struct state *state, const struct address *address);

/* Warns of them. The instance has just been given its final status. */
void unread_warn(struct transaction *tx, struct state *state);
