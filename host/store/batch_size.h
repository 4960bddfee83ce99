/* Chooses how many of the queued operations one transaction takes.
 *
 * If it always took them all, every busy run would wait for the same commit and wake at the same
 * moment, and the store, the host and the workers would take turns instead of working side by side.
 * So when the queue's operations take longer than a commit does, a transaction takes half of them,
 * and those are answered while the store works on the rest. On a slower disk, a longer queue shares
 * one commit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* This bounds how long other daemons wait for the lock. */
#define BATCH_SIZE_LARGEST 1024

/* Running averages of the time for one operation and for one commit, in microseconds. They start at
 * zero. */
struct batch_size {
    double operation, commit;
};

/* Records how long the operations of a writing transaction took together, and how long its commit
 * took. */
void batch_size_note(struct batch_size *batch_size, size_t operations, int64_t working,
                     int64_t committing);

size_t batch_size_choose(const struct batch_size *batch_size, size_t queued);
