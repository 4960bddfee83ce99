/* Hints between the machines of a store, which spare them the wait for their next poll.
 *
 * A machine tells, and acts on what it has heard, at most once in a gap that grows with the number
 * of machines. So the server's load from hints does not. */
#pragma once

#include "host/store/rules/sql.h"

#define HINT_BYTES 7000 /* a hint must be shorter than 8,000 */

/* What is still to be passed on. */
struct pending_hint {
    bool any, overflowed;
    bool work; /* there is something to detect */
    int64_t not_before;
    size_t size;
    char ended[HINT_BYTES]; /* ids, each with a newline after it */
};

/* Starts zeroed. */
struct hints {
    struct pending_hint outgoing, incoming;
};

/* As store_call_others(). */
void hints_call(struct hints *hints);

/* Notes the instances that a committed batch ended. */
void hints_gather(struct hints *hints, const struct store_op *ops);

/* Tells what is due, or if this is the `last` chance, all. Returns a STORE_HINT, or NULL. */
struct store_op *hints_exchange(struct hints *hints, struct transaction *tx, bool last);

/* The ms until the next exchange is due, or -1. */
int hints_delay(const struct hints *hints);
