/* An instance's row in memory. A rule reads it, changes its fields and writes it back; its place in
 * the queue, and the notice for the host, follow from them here and nowhere else. */
#pragma once

#include "host/store/rules/sql.h"

/* The values are stored. */
enum lane {
    LANE_BEGUN = 0,
    LANE_APART = 1,
    LANE_NEW = 2, /* never locked yet, and so never pinned */
};

/* A rank is minus the priority. Timers must lie in order of time, so all those with a priority have
 * this rank, which is ahead of any other, until they are due and a claim gives them their own. */
#define QUEUE_UNRANKED (-2000000)

/* The fields that indexes cover. */
struct placement {
    int64_t address;
    enum instance_status status;
    enum suspension suspension;
    int64_t owner; /* 0 when unlocked */
    bool apart;
    int64_t due; /* these two are set by state_store() */
    bool timed;
    char *machine; /* that it is pinned to, or NULL; `stored` shares the string */
};

struct state {
    store_row row;
    char *id;
    char incarnation[ID_SIZE];
    char owner_id[ID_SIZE];
    store_row parent;
    int priority;
    enum origin origin;
    int64_t moving; /* the address that it takes when it is unlocked, or 0 */
    struct placement at, stored;
    int64_t finished; /* or NEVER */
    int64_t timer;    /* or NEVER. It holds back one that is executing and unlocked. */
    int64_t fence, claim, serial, attempts;
    bool crashed;
    int64_t signal, stored_signal;
    int64_t cancel; /* the signal number of the last cancel, or 0 */
    bool suspend, unload;
    int64_t unread, unread_bytes, last_event;
    char *waiting_for; /* a JSON array, or NULL */
    char *reason;
};

/* These lock the row if the operation is one that writes. On failure there is nothing to clear. */
bool state_read(struct transaction *tx, store_row row, struct state *state);
bool state_find(struct transaction *tx, const char *id, struct state *state, struct error *error);

/* Never locks, so the state must not be written. */
bool state_look(struct transaction *tx, store_row row, struct state *state);

/* Locks it, unless another transaction has, or it has left its queue. */
bool state_try(struct transaction *tx, store_row row, struct state *state);

void state_clear(struct state *state);

/* Stores a new instance that has its id, address, parent, priority, origin, status and timer, and
 * fills in the rest. False if the id is taken. */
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
