/* Keeps a write that did not fit from leaving the server's disk full.
 *
 * The rows of a failed transaction keep their room until their table is vacuumed, and a vacuum
 * needs a little room of its own. The table `reserve` holds that room, and is emptied to free it.
 * These functions are called outside any transaction, and leave the driver's trouble as it is. */
#pragma once

#include "host/store/postgres/session.h"

/* A zeroed one takes the reserve to be whole. */
struct server_space {
    bool released;       /* the reserve has been emptied, and not filled since */
    int64_t next_vacuum; /* until this time, only a large failed write is worth a vacuum */
};

void server_space_release(struct server_space *space, struct session *session, const char *schema);

/* Fills a reserve that was emptied, as far as it can. */
void server_space_refill(struct server_space *space, struct session *session, const char *schema);

/* Vacuums the tables that hold large values, and refills the reserve. */
void server_space_recover(struct server_space *space, struct session *session, const char *schema);
