/* An instance's row in memory. A rule reads it, changes its fields, and writes it back with
 * update_instance(). Its place in the queue follows from its fields, here and nowhere else. */
#pragma once

#include "host/store/rules/column.h"

/* A lane is a part of an address's queue that is claimed separately. The values are stored. */
enum lane {
    LANE_BEGUN = 0, /* has been loaded before */
    LANE_APART = 1, /* is retried in a worker of its own, after crashes */
    LANE_NEW = 2,   /* never locked yet */
};

/* Where an instance is with the lock that it was started with. The values are stored. */
enum start_lock_stage {
    START_LOCK_UNASKED = 0, /* it has none, or is delayed, or has finished */
    START_LOCK_QUEUED = 1,  /* it is kept idle, with no timer, and so is in no address's queue */
    START_LOCK_HELD = 2,
};

/* An instance's rank is minus its priority, and the lowest goes first. Timers must lie in order of
 * time instead, so every timer with a priority has this rank, which is ahead of all others. Once it
 * is due, a claim gives it its real rank. */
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
    char *unread_alert; /* if it has just completed with messages that call for an alert: why */

    /* These are as the store has them. `stored` shares its strings with `at`. */
    struct placement stored;
    int64_t stored_signal;
};

/* The state of an instance that is not stored yet, before the caller fills it in. */
struct state state_blank(void);

/* These lock the row if the operation is one that writes. On failure there is nothing to clear. */
bool state_read(struct transaction *tx, store_row row, struct state *state);
bool state_find(struct transaction *tx, const char *id, struct state *state, struct error *error);

/* Reads without locking, so the state must not be written. */
bool state_look(struct transaction *tx, store_row row, struct state *state);

/* Reads and locks the row, unless another transaction has it or it has left its queue. */
bool state_try(struct transaction *tx, store_row row, struct state *state);

void state_clear(struct state *state);

/* Stores a new instance, and gives it its number and incarnation. False if the id is taken. */
bool state_add(struct transaction *tx, struct state *state);

/* Works out its place in the queue, and writes its row. Rules call update_instance(), which also
 * deals with what follows from the change. */
void state_store(struct transaction *tx, struct state *state);

enum lane state_lane(const struct state *state);
bool state_finished(const struct state *state);

/* When its timeout passes, or NEVER if it has none or that has not begun to run. */
int64_t state_deadline(const struct state *state);

/* Makes the instance executing, with no timer or awaited message to hold it back. */
void state_execute(struct state *state);
void state_suspend(struct transaction *tx, struct state *state, enum suspension suspension,
                   const char *reason);

/* `reason` and `detail` may be NULL, and are cut to LIMIT_REASON_BYTES. */
void state_explain(struct state *state, const char *reason);
void state_event(struct transaction *tx, struct state *state, const char *event,
                 const char *detail);

/* The number under which the instance's mail, dedupe keys and questions are stored. It is the
 * instance's own, until a hand-over makes it exchange mailboxes with its successor, so that a
 * backlog never moves. Each mailbox belongs to one instance. */
int64_t state_mailbox(const struct state *state);

/* The result points into `state`. */
struct starter state_starter(const struct state *state);
