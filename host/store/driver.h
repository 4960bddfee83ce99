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

/* Ways to name the instances that a transaction will lock, or only look at. */
enum naming {
    LOCK_NUMBERS,
    LOCK_IDS,
    LOCK_PARENTS_OF,  /* numbers */
    LOCK_HELD_BY,     /* the ids of owners */
    LOCK_BOUND_TYPES, /* these two in pairs */
    LOCK_BOUND_KEYS,
    LOOK_NUMBERS,
    LOOK_IDS,
    NAMING_COUNT,
};

/* What a transaction is going to do. The names are for speed alone. */
struct intent {
    bool writes;
    bool alone;   /* it excludes every other writer, even where they could run side by side */
    bool hurried; /* shortens the wait for others */
    struct {
        struct value *items;
        size_t count;
    } names[NAMING_COUNT];
    size_t starts; /* the instances that it may add */
};

/* What to do about a transaction that failed and is known to have had no effect. */
enum retry {
    RETRY_NONE,
    RETRY_AGAIN,
    RETRY_ALONE, /* it collided with another */
};

struct driver {
    /* Connects if need be. */
    void (*begin)(struct driver *driver, const struct intent *intent, struct moment *now);

    /* Ends the transaction. True only if there was no trouble and all that it wrote is on disk.
     * After false, it may or may not have taken effect, unless `retry` is set. */
    bool (*commit)(struct driver *driver);

    /* The first row and the next, or NULL. A row lasts until the next call to the driver. */
    const struct value *(*query)(struct driver *driver, enum statement statement,
                                 struct values values);
    const struct value *(*next)(struct driver *driver);

    /* Runs an insert. Gives 0 if it changed nothing; for an instance or address, its number. */
    int64_t (*insert)(struct driver *driver, enum statement statement, struct values values);

    /* Runs a statement whose result nobody wants, at the latest before one that could tell. */
    void (*run)(struct driver *driver, enum statement statement, struct values values);

    /* As query(), for a text that suits every back end. Gives no rows unless it is a SELECT. */
    const struct value *(*query_text)(struct driver *driver, const char *text,
                                      struct values values);

    /* The time that timers go by. Any thread may ask. */
    int64_t (*clock)(struct driver *driver);

    void (*close)(struct driver *driver);

    /* The rest are NULL unless the store is across a network. */

    /* Says that `statement` is about to be queried with each of `rows` in place of the first of
     * `values`, so that one round trip can do for all. For SQL_INSTANCE_TRY_LOCK, `values` is how
     * many are wanted, and no more are locked. */
    void (*prefetch)(struct driver *driver, enum statement statement, const int64_t *rows,
                     size_t count, struct values values);

    /* Hints between machines, outside transactions. They may be lost. */
    void (*tell)(struct driver *driver, const char *hint);
    int (*hint_fd)(struct driver *driver); /* to poll, or -1 */
    /* Takes in what has made that readable. False if the connection is gone. */
    bool (*listen)(struct driver *driver);
    /* The next hint, as a new string, or NULL. An empty one says that some may have been missed. */
    char *(*hear)(struct driver *driver);

    size_t columns; /* of the last row */

    /* Cleared by begin(). ERROR_INVALID for a store that must not be used, else unavailable. */
    struct error trouble;
    enum retry retry;
};
