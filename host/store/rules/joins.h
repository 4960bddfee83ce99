/* Those who wait for an instance to end: the parent that called it, and any that join it.
 *
 * Each gets MAIL_OUTCOME, named after the instance. It has the result, or else ERROR_FAILED with
 * the final status as its sender. One commit makes only so many copies of a large result. The other
 * joins get ERROR_UNAVAILABLE, which asks them to join again and so to pay for their own copy. */
#pragma once

#include "host/store/rules/deadlock.h"

/* Has the record of `wait` told of the end of the instance `id`, at once if that has come. */
bool joins_add(struct transaction *tx, const struct state *waiter, const struct wait *wait,
               const char *id, struct error *error);
void joins_remove(struct transaction *tx, const struct state *waiter, int64_t record,
                  const char *id);

/* The instance has just been given its final status. The caller writes `state`. */
void joins_tell(struct transaction *tx, struct state *state, struct blob *result);
