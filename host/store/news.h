/* Hints between the machines of a store, which spare them the wait for their next poll.
 *
 * A machine tells, and acts on what it has heard, at most once in a gap that grows with the number
 * of machines. So the server's load from hints does not. */
#pragma once

#include "host/store/rules/sql.h"

#define NEWS_BYTES 7000 /* a hint must be shorter than 8,000 */

/* What is still to be passed on. */
struct bulletin {
    bool any, overflowed;
    bool work; /* there is something to detect */
    int64_t not_before;
    size_t size;
    char ended[NEWS_BYTES]; /* ids, each with a newline after it */
};

/* Starts zeroed. */
struct news {
    struct bulletin outgoing, incoming;
};

/* As store_call_others(). */
void news_call(struct news *news);

/* Notes the instances that a committed batch ended. */
void news_gather(struct news *news, const struct store_op *ops);

/* Tells what is due, or if this is the `last` chance, all. Returns a STORE_NEWS, or NULL. */
struct store_op *news_exchange(struct news *news, struct transaction *tx, bool last);

/* The ms until the next exchange is due, or -1. */
int news_delay(const struct news *news);
