/* Notices tell the host which instances an operation changed, so that it need not wait for a poll.
 */
#pragma once

#include "host/store/rules/state.h"

/* Adds a notice of the instance to the current operation. */
void notice_add(struct transaction *tx, const struct state *state);

/* After room was made under a cap, adds a notice of the first instances that can use it, at each
 * address of the type. */
void notice_room(struct transaction *tx, int64_t address);
