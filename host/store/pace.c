#include "host/store/pace.h"

#include <stdbool.h>
#include <sys/param.h>

enum {
    SMALLEST_HALF = 20,
    LARGEST_PORTION = 1024, /* bounds how long other daemons wait for the lock */
    AVERAGED_OVER = 8,
};

static void average(double *mean, double sample)
{
    *mean += (sample - *mean) / AVERAGED_OVER;
}

void pace_note(struct pace *pace, size_t operations, int64_t working, int64_t committing)
{
    /* A small batch is mostly fixed costs. */
    if (operations < SMALLEST_HALF)
        return;
    average(&pace->operation, (double)working / (double)operations);
    average(&pace->commit, (double)committing);
}

size_t pace_portion(const struct pace *pace, size_t queued)
{
    size_t half = (queued + 1) / 2;
    bool pays = half >= SMALLEST_HALF && (double)queued * pace->operation > pace->commit;
    return MIN(pays ? half : queued, LARGEST_PORTION);
}
