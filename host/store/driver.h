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
    int64_t lease;    /* the clock of leases, which is never set */
    const char *boot; /* lease times from another boot have passed */
};

/* The ways in which a transaction can name the instances that it will lock, or only read. */
enum naming {
    LOCK_NUMBERS,
    LOCK_IDS,
    LOCK_PARENTS_OF,  /* the parents of the instances with these numbers */
    LOCK_HELD_BY,     /* the instances that the owners with these ids hold */
    LOCK_BOUND_TYPES, /* these two go in pairs, and name the instance bound to a key */
    LOCK_BOUND_KEYS,
    LOOK_NUMBERS,
    LOOK_IDS,
    NAMING_COUNT,
};

/* What a transaction is going to do. The names only make it faster, and may be incomplete. */
struct intent {
    bool writes;
    bool alone;      /* it excludes every other writer, even where they could run side by side */
    bool hurried;    /* shortens the wait for others */
    bool on_reserve; /* the disk is full, and it may use the space that was kept for that */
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

/* Where the cause of a failed transaction may lie. */
enum fault {
    FAULT_STORE,     /* with the store as a whole */
    FAULT_FULL,      /* there was no space, perhaps only for one of its operations */
    FAULT_OPERATION, /* the database would not take some value */
};

struct driver {
    /* Connects if need be. */
    void (*begin)(struct driver *driver, const struct intent *intent, struct moment *now);

    /* Ends the transaction. True only if there was no trouble and all that it wrote is on disk.
     * After false, it may or may not have taken effect, unless `retry` is set. */
    bool (*commit)(struct driver *driver);

    /* query() gives the first row and next() each later one, or NULL at the end. A row lasts until
     * the next call to the driver. */
    const struct value *(*query)(struct driver *driver, enum statement statement,
                                 struct values values);
    const struct value *(*next)(struct driver *driver);

    /* Runs an insert, and returns 0 if it changed nothing. For an instance or an address, it
     * returns the new number. */
    int64_t (*insert)(struct driver *driver, enum statement statement, struct values values);

    /* Runs a statement whose result is not needed. The back end may hold it back until a later
     * statement could see its effect. */
    void (*run)(struct driver *driver, enum statement statement, struct values values);

    /* Works as query() does, for a text that suits every back end. A text that begins with SELECT
     * must not write, and any other gives no rows. */
    const struct value *(*query_text)(struct driver *driver, const char *text,
                                      struct values values);

    /* Returns the time that timers go by. Any thread may call it. */
    int64_t (*clock)(struct driver *driver);

    void (*close)(struct driver *driver);

    /* The rest are NULL unless the store is across a network, except that SQLite uses hint_fd() and
     * listen() to hear that its files are gone. */

    /* Says that `statement` is about to be queried with each of `rows` in place of the first of
     * `values`, so that one round trip can do for all. For SQL_INSTANCE_TRY_LOCK, `values` is how
     * many are wanted, and no more are locked. */
    void (*prefetch)(struct driver *driver, enum statement statement, const int64_t *rows,
                     size_t count, struct values values);

    /* These carry hints between machines, outside any transaction. A hint may be lost. */
    void (*tell)(struct driver *driver, const char *hint);
    int (*hint_fd)(struct driver *driver); /* to poll, or -1 */
    /* Reads what has arrived on that descriptor. Returns false if the connection is gone. */
    bool (*listen)(struct driver *driver);
    /* Returns the next hint as a new string, or NULL. An empty hint says that some may have been
     * missed. */
    char *(*hear)(struct driver *driver);

    /* Gives back what space it can after FAULT_FULL, and returns false if that is known to be too
     * little for ordinary work. It leaves `trouble` as it is. */
    bool (*make_room)(struct driver *driver);

    /* Only SQLite has these. shrink() frees the memory that only a busy store needs, and the driver
     * asks for that with `swollen`. If `dormant`, it also frees its prepared statements, and
     * warm_up() prepares those again that a new worker is about to need. */
    void (*shrink)(struct driver *driver, bool dormant);
    void (*warm_up)(struct driver *driver);
    bool swollen;

    size_t columns; /* of the last row */

    /* begin() clears these. The code is ERROR_INVALID for a store that must not be used, and
     * otherwise ERROR_UNAVAILABLE. */
    struct error trouble;
    enum retry retry;

    enum fault fault; /* goes with `trouble`; the caller resets it before begin() */
};
