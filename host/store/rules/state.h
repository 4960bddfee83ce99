/* An instance's row in memory. A rule reads it, changes its fields and writes it back; its place in
 * the queue, and the notice for the host, follow from them here and nowhere else. */
#pragma once

#include "host/store/rules/sql.h"

/* The fields that indexes cover. */
struct placement {
    int64_t address;
    enum instance_status status;
    enum suspension suspension;
    int64_t owner; /* 0 when unlocked */
    bool apart;
    int64_t due; /* these two are state_write()'s */
    bool timed;
    char *machine; /* that it is pinned to, or NULL; `stored` shares the string */
};

struct state {
    store_row row;
    char *id;
    char incarnation[ID_SIZE];
    char owner_id[ID_SIZE]; /* as it was read */
    store_row parent;
    int priority;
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

enum state_column {
    STATE_NUMBER,
    STATE_ID,
    STATE_INCARNATION,
    STATE_OWNER_ID,
    STATE_PARENT,
    STATE_ADDRESS,
    STATE_STATUS,
    STATE_SUSPENSION,
    STATE_OWNER,
    STATE_LANE,
    STATE_DUE,
    STATE_TIMED,
    STATE_FINISHED,
    STATE_TIMER,
    STATE_FENCE,
    STATE_CLAIM,
    STATE_SERIAL,
    STATE_ATTEMPTS,
    STATE_CRASHED,
    STATE_SIGNAL,
    STATE_CANCEL,
    STATE_SUSPEND,
    STATE_UNLOAD,
    STATE_UNREAD,
    STATE_UNREAD_BYTES,
    STATE_LAST_EVENT,
    STATE_WAITING_FOR,
    STATE_REASON,
    STATE_PRIORITY,
    STATE_MACHINE,
    STATE_MOVING,
};

/* On failure there is nothing to clear. */
bool state_read(struct transaction *tx, store_row row, struct state *state);
bool state_find(struct transaction *tx, const char *id, struct state *state, struct error *error);
void state_clear(struct state *state);

/* Stores a new instance that has its id, address, parent, priority, status and timer, and fills in
 * the rest. False if the id is taken. */
bool state_add(struct transaction *tx, struct state *state);

/* Adds a notice if the instance was signalled or is unlocked, and for any room that it makes. */
void state_write(struct transaction *tx, struct state *state);
void state_notice(struct transaction *tx, const struct state *state);

bool state_finished(const struct state *state);

/* Makes it executing, with nothing to hold it back. */
void state_execute(struct state *state);
void state_suspend(struct transaction *tx, struct state *state, enum suspension suspension,
                   const char *reason);

/* `reason` may be NULL, and is cut to LIMIT_REASON_BYTES. So is `detail`. */
void state_explain(struct state *state, const char *reason);
void state_event(struct transaction *tx, struct state *state, const char *event,
                 const char *detail);
