/* How much of the queue one transaction takes.
 *
 * Were it always all, busy runs would move as one pack, and the store, the host and the workers
 * would take turns. So where a commit costs little beside the work, half the queue goes ahead, and
 * is answered while the store does the rest. On a slow disk the whole queue shares one commit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Running averages, in microseconds. A zeroed one is ready. */
struct pace {
    double operation, commit;
};

/* Of a transaction that wrote: how long its operations took together, and how long its commit. */
void pace_note(struct pace *pace, size_t operations, int64_t working, int64_t committing);

size_t pace_portion(const struct pace *pace, size_t queued);
