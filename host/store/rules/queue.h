/* The queue of an address: its unlocked instances that are runnable or have a timer.
 *
 * One index holds every queue, in parts that are each read from the front, so that no query passes
 * over an instance that it cannot take. There is a part for each machine that instances are pinned
 * to, each lane (see state.h), and each value of `timed`. Within a part, instances are in order of
 * rank, and then of due time. */
#pragma once

#include "host/store/rules/state.h"

struct queued {
    store_row row;
    int64_t rank;
    enum lane lane;
};

/* Returns, as a new array, the first runnable instances that this machine may take from `lane`, in
 * order. With `with_new`, it takes from LANE_NEW too. */
struct queued *queue_front(struct transaction *tx, int64_t address, enum lane lane, bool with_new,
                           int64_t limit, size_t *count);

/* Gives a batch of the timers that are due the rank of their priority. Returns false if more may
 * remain. */
bool queue_rank_timers(struct transaction *tx, int64_t address, enum lane lane, bool with_new);
