/* Finds the waits that could never end: for a lock, for an instance's end, or for its reply.
 *
 * A wait *blocks* each hold that cannot be released before it is over: the locked scopes around it,
 * its instance, and the same around each call that led to that instance. An instance counts as a
 * hold of the record LOCK_OF_START, whether or not it was started with a lock. A key is stuck if
 * all its holders are blocked by waits for something stuck, and an instance if it is so blocked. */
#pragma once

#include "host/store/rules/state.h"

/* The values are stored. */
enum wait_kind {
    WAIT_LOCK = 0,
    WAIT_JOIN = 1,
    WAIT_ASK = 2,
};

struct wait {
    enum wait_kind kind;
    const char *space, *key; /* of the lock; or else "" and the instance's id */
    int64_t record, around;  /* these and `breakable` are as in struct lock_request */
    bool breakable;
};

enum deadlock {
    DEADLOCK_NONE,
    DEADLOCK_POSSIBLE, /* a timeout or another branch could break the cycle */
    DEADLOCK_CERTAIN,  /* nothing could, or it goes only through locks and calls */
};

struct wait deadlock_wait_for_lock(const struct lock_request *request);

/* Judges a wait that is about to begin. If there is a cycle, `error` names it. */
enum deadlock deadlock_find(struct transaction *tx, const struct state *state,
                            const struct wait *wait, struct error *error);

/* Fails for a certain deadlock, and warns of a possible one. The caller writes `state`. */
bool deadlock_check(struct transaction *tx, struct state *state, const struct wait *wait,
                    struct error *error);

/* Checks and notes a wait for the instance `id`, which gives `wait` its space and key. It writes
 * the waiter's row, unless it refuses. */
bool deadlock_await_instance(struct transaction *tx, store_row waiter, struct wait wait,
                             const char *id, struct error *error);

/* These keep which holds a wait blocks, from when it begins until it is over or withdrawn. */
void deadlock_note_wait(struct transaction *tx, const struct state *state, const struct wait *wait);
void deadlock_forget_wait(struct transaction *tx, store_row row, int64_t record);

/* The instance finishes or starts over. The caller writes `state`. */
void deadlock_forget_all(struct transaction *tx, struct state *state);
