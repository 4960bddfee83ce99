/* An instance's row in memory. A rule reads it, changes its fields and writes it back; its place in
 * the queue, and the notice for the host, follow from them here and nowhere else. */
#pragma once

#include "host/store/rules/column.h"

/* The values are stored. */
enum lane {
    LANE_BEGUN = 0,
    LANE_APART = 1,
    LANE_NEW = 2, /* never locked yet, and so never pinned */
};

/* A rank is minus the priority. Timers must lie in order of time, so all those with a priority have
 * this rank, which is ahead of any other, until they are due and a claim gives them their own. */
#define QUEUE_UNRANKED (-2000000)

#define STATE_FIELD(NAME, name, kind) column_##kind name;

/* The fields that indexes cover. */
struct placement {
    COLUMNS_INDEXED(STATE_FIELD)
    bool apart; /* it is retried in a worker of its own, which is stored as its lane */
};

/* columns.h lists and explains most of the fields. */
struct state {
    store_row row;
    COLUMNS_PLAIN(STATE_FIELD)
    COLUMNS_FIXED(STATE_FIELD)
    struct placement at;
    char owner_id[ID_SIZE];

    /* These are as the store has them. `stored` shares its strings with `at`. */
    struct placement stored;
    int64_t stored_signal;
};

/* The state of an instance that is not stored yet, before the caller fills it in. */
struct state state_blank(void);

/* These lock the row if the operation is one that writes. On failure there is nothing to clear. */
bool state_read(struct transaction *tx, store_row row, struct state *state);
bool state_find(struct transaction *tx, const char *id, struct state *state, struct error *error);

/* Never locks, so the state must not be written. */
bool state_look(struct transaction *tx, store_row row, struct state *state);

/* Locks it, unless another transaction has, or it has left its queue. */
bool state_try(struct transaction *tx, store_row row, struct state *state);

void state_clear(struct state *state);

/* Stores a new instance, and gives it its number and incarnation. False if the id is taken. */
bool state_add(struct transaction *tx, struct state *state);

/* Works out its place in the queue, and writes its row. Rules call update_instance(), which also
 * deals with what follows from the change. */
void state_store(struct transaction *tx, struct state *state);

enum lane state_lane(const struct state *state);
bool state_finished(const struct state *state);

/* Makes it executing, with nothing to hold it back. */
void state_execute(struct state *state);
void state_suspend(struct transaction *tx, struct state *state, enum suspension suspension,
                   const char *reason);

/* `reason` may be NULL, and is cut to LIMIT_REASON_BYTES. So is `detail`. */
void state_explain(struct state *state, const char *reason);
void state_event(struct transaction *tx, struct state *state, const char *event,
                 const char *detail);
