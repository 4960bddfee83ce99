/* What a store, and the back end behind it, is opened with. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct driver;
struct store;

struct store_options {
    const char *location; /* a path, or a PostgreSQL URI */
    const char *machine;
    int64_t lease;
    /* Tests set these. NULL means the store's own. */
    int64_t (*wall_clock)(void);
    int64_t (*monotonic_clock)(void);
    struct driver *(*driver)(const struct store_options *options);

    bool must_exist; /* a missing store is refused */
    bool known;      /* it has existed, so a missing one is not made anew; a file is waited for */

    /* Makes this a second connection of that open store, for STORE_RENEW alone. It connects at its
     * first operation, and takes no part in hints. */
    const struct store *beside;
};
