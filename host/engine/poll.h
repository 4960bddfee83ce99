/* The poll looks at the store once each detection_period. It finds runnable instances, expired
 * locks, and mail that loaded instances have not been given, so no lost hint can strand any work.
 */
#pragma once

#include "host/base/context.h"
#include "host/store/operation.h"

struct poll_handlers {
    /* The store has said what there is to do. */
    void (*detected)(struct host *host, const struct store_detect *detect);
    /* Another period has passed. */
    void (*tick)(struct host *host);
};

/* Registers this host and its types' caps in the store, and begins to poll. */
void poll_open(struct host *host, const struct poll_handlers *handlers);
void poll_close(struct host *host);

/* Looks for runnable instances now, unless a look is already under way. */
void poll_now(struct host *host);

/* Takes up the caps and the period of a config that has been reloaded. */
void poll_reconfigure(struct host *host);
