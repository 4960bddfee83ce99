/* A firing is an instance that a schedule has started, with the time that it is for. One that must
 * not overlap another is queued: it is a delayed start, whose delay ends when its turn comes. */
#pragma once

#include "host/store/rules/state.h"

struct firing {
    int64_t at;
    bool queued;
    bool pinned;    /* to this machine */
    bool random_id; /* so that it cannot take the id of one of the schedule's own times */
};

/* These three need the schedule's row to be locked. */

/* Returns the new instance's id, as a new string. */
char *firing_start(struct transaction *tx, const struct store_job *job, struct firing firing);

/* Whether the time has an instance. */
bool firing_exists(struct transaction *tx, const struct store_job *job, int64_t at);

/* Applies the job's overlap. It returns the instance that forbids another, or else 0, and then sets
 * `queued` to whether the new one must wait for its turn. */
store_row firing_blocker(struct transaction *tx, const struct store_job *job, bool *queued);

/* The time for which a schedule started the instance, or 0. */
int64_t firing_time(struct transaction *tx, const struct state *state);

/* Whether the instance waits for its turn. Its timer then stands for no time. */
bool firing_awaits_turn(const struct state *state);

/* Records that a schedule's instance has just finished, or been retried. */
void firing_follow(struct transaction *tx, const struct state *state);
