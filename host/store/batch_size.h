/* How much of the queue one transaction takes.
 *
 * Were it always all, busy runs would move as one pack, and the store, the host and the workers
 * would take turns. So whenever the queue is more work than a commit, only half of it goes, and is
 * answered while the store goes on. The slower the disk, the longer a queue shares one commit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Running averages, in microseconds. A zeroed one is ready. */
struct batch_size {
    double operation, commit;
};

/* Of a transaction that wrote: how long its operations took together, and how long its commit. */
void batch_size_note(struct batch_size *batch_size, size_t operations, int64_t working,
                     int64_t committing);

size_t batch_size_choose(const struct batch_size *batch_size, size_t queued);
