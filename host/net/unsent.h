/* Charges the budget for the replies that a client has yet to read, and finds a client that is too
 * slow to be waited for. Connections of both sockets use it. */
#pragma once

#include "host/base/budget.h"

struct timer;

struct unsent {
    struct host *host;
    /* Many small replies are kept apart from the large, or they would escape the limit on small
     * holds by adding up to a large one. */
    struct budget_hold small, large;
    const struct budget_hold *reading; /* the room for the request that the client is sending */
    size_t moved;                      /* bytes read or written since the last check */
    struct timer *check;
    void (*too_slow)(void *context);
    void *context;
};

/* `too_slow` is called if the client holds memory that others wait for, and hardly moves. */
void unsent_begin(struct unsent *unsent, struct host *host, struct budget_share *payer,
                  const struct budget_hold *reading, void (*too_slow)(void *context),
                  void *context);
void unsent_end(struct unsent *unsent);

void unsent_assign(struct unsent *unsent, struct budget_share *payer);

/* The output has `bytes` in it now. */
void unsent_set(struct unsent *unsent, size_t bytes);
size_t unsent_bytes(const struct unsent *unsent);

/* Call this when `bytes` have been read from the client, or when `reading` has grown. */
void unsent_note_reading(struct unsent *unsent, size_t bytes);
