/* The queue of an address: its unlocked instances that are runnable or have a timer.
 *
 * One index holds it, in parts that are each read from the front, so that no query passes over an
 * instance that it cannot take. The parts differ by the machine that an instance is pinned to, its
 * lane, and whether it is `timed`. Within a part the order is rank, then due. */
#pragma once

#include "host/store/rules/state.h"

/* The values are stored. */
enum lane {
    LANE_BEGUN = 0,
    LANE_APART = 1,
    LANE_NEW = 2, /* never locked yet, and so never pinned */
};

/* A rank is minus the priority. Timers must lie in order of time, so all those with a priority have
 * this rank, which is ahead of any other, until they are due and a claim gives them their own. */
#define QUEUE_UNRANKED (-2000000)

struct queued {
    store_row row;
    int64_t rank;
    enum lane lane;
};

enum lane queue_lane(const struct state *state);
int64_t queue_rank(const struct state *state);

/* The first runnable ones that this machine may take from `lane`, and `with_new` from LANE_NEW too,
 * in order. A new array. */
struct queued *queue_front(struct transaction *tx, int64_t address, enum lane lane, bool with_new,
                           int64_t limit, size_t *count);

/* Ranks a batch of the timers that are due. False if more may remain. */
bool queue_rank_timers(struct transaction *tx, int64_t address, enum lane lane, bool with_new);

/* Room was made under a cap: adds a notice of what can use it, at each address of the type. */
void queue_announce(struct transaction *tx, int64_t address);
