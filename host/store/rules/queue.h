/* The queue of an address: its unlocked instances that are runnable or have a timer.
 *
 * One index holds it, in parts that are each read from the front, so that no query passes over an
 * instance that it cannot take. The parts differ by the machine that an instance is pinned to, its
 * lane, and whether it is `timed`. Within a part the order is rank, then due. */
#pragma once

#include "host/store/rules/state.h"

struct queued {
    store_row row;
    int64_t rank;
    enum lane lane;
};

/* The first runnable ones that this machine may take from `lane`, and `with_new` from LANE_NEW too,
 * in order. A new array. */
struct queued *queue_front(struct transaction *tx, int64_t address, enum lane lane, bool with_new,
                           int64_t limit, size_t *count);

/* Ranks a batch of the timers that are due. False if more may remain. */
bool queue_rank_timers(struct transaction *tx, int64_t address, enum lane lane, bool with_new);
