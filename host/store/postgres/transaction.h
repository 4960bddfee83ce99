/* Transactions on a server that other machines write to: how one begins, and how it is known to
 * have ended. docs/internals/store.md gives the order of locks. */
#pragma once

#include "host/store/postgres/session.h"
#include "host/store/postgres/space.h"

#include <stdatomic.h>

struct server {
    struct session session;
    struct server_space space;
    char *schema, *machine;
    bool must_exist;
    int64_t limit; /* the longest that a transaction may leave the server waiting, in ms */

    int64_t gate;    /* the lock that writers share, unless one runs alone */
    int64_t writer;  /* the lock of this open store, and its receipt */
    int64_t serial;  /* of its last commit */
    int64_t receipt; /* the last serial that had taken effect when it last connected */

    struct error refusal; /* why the last try to connect failed; it stands until `next_try` */
    int64_t next_try, next_eviction;
    bool warned;       /* that the role may not end sessions */
    bool missed_hints; /* a connection was lost, so hints may have been missed */

    struct grid clock;
    int64_t asked_at;       /* in µs, as is the next */
    _Atomic int64_t offset; /* from this machine's steady clock to the server's */

    /* A second connection hears no hints. Nor does it evict, since it would take the first for
     * frozen in the middle of a long transfer. */
    bool is_second;
};

void transaction_prepare(struct server *server, struct driver *driver, const char *location,
                         int64_t lease);
void transaction_destroy(struct server *server);

/* Connects if need be, and sends the start. More may be sent before the wait. */
void transaction_begin(struct server *server, const struct intent *intent);

/* Waits, and gives the server's time. */
int64_t transaction_await_time(struct server *server);

/* Estimates the server's time now, without asking it. Any thread may call this. */
int64_t transaction_clock(struct server *server);

/* Works as driver.commit() does. If the answer is lost, it connects again to find out what
 * happened. */
bool transaction_commit(struct server *server, bool wrote);
