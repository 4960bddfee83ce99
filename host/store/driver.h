/* What a back end gives the rules: transactions, and the named statements in its own dialect. Used
 * by one thread at a time.
 *
 * The first failure is kept in `trouble`. From then until the transaction ends nothing runs and no
 * query has rows, so the rules need not check each call. */
#pragma once

#include "common/error.h"
#include "host/store/statement.h"

#include <stddef.h>
#include <stdint.h>

/* A parameter or a column. Text ends in a NUL. The fields that do not apply are zero. */
struct value {
    enum {
        VALUE_NULL,
        VALUE_INTEGER,
        VALUE_TEXT,
        VALUE_BYTES,
    } type;
    int64_t integer;
    const char *text;
    size_t size;
};

struct values {
    const struct value *items;
    size_t count;
};

/* The store's clocks at the start of a transaction. */
struct moment {
    int64_t wall;
    int64_t lease;    /* never steps */
    const char *boot; /* lease times from another boot have passed */
};

struct driver {
    /* Connects if need be. One that `writes` excludes other writers; `hurried` shortens the wait
     * for them. */
    void (*begin)(struct driver *driver, bool writes, bool hurried, struct moment *now);

    /* Ends the transaction. True only if there was no trouble and all that it wrote is on disk.
     * After false, it may or may not have taken effect. */
    bool (*commit)(struct driver *driver);

    /* The first row and the next, or NULL. A row lasts until the next call to the driver. */
    const struct value *(*query)(struct driver *driver, enum statement statement,
                                 struct values values);
    const struct value *(*next)(struct driver *driver);

    /* Runs an insert. Gives 0 if it changed nothing; for an instance or address, its number. */
    int64_t (*insert)(struct driver *driver, enum statement statement, struct values values);

    void (*close)(struct driver *driver);

    /* Cleared by begin(). ERROR_INVALID for a store that must not be used, else unavailable. */
    struct error trouble;
};
