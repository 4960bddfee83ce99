#include "host/store/batch_size.h"

#include <stdbool.h>
#include <sys/param.h>

enum {
    SMALLEST_HALF = 20,
    AVERAGED_OVER = 8,
};

static void average(double *mean, double sample)
{
    *mean += (sample - *mean) / AVERAGED_OVER;
}

void batch_size_note(struct batch_size *batch_size, size_t operations, int64_t working,
                     int64_t committing)
{
    /* A small batch is mostly fixed costs, and would distort the averages. */
    if (operations < SMALLEST_HALF)
        return;
    average(&batch_size->operation, (double)working / (double)operations);
    average(&batch_size->commit, (double)committing);
}

size_t batch_size_choose(const struct batch_size *batch_size, size_t queued)
{
    size_t half = (queued + 1) / 2;
    bool pays =
        half >= SMALLEST_HALF && (double)queued * batch_size->operation > batch_size->commit;
    return MIN(pays ? half : queued, BATCH_SIZE_LARGEST);
}
