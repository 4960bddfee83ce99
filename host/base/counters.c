#include "host/base/counters.h"

#define MS INT64_C(1000)
#define SECOND (1000 * MS)

const int64_t counters_bounds[COUNTERS_BOUNDS] = {
    MS,          5 * MS / 2,  5 * MS,       10 * MS,       25 * MS,        50 * MS,
    100 * MS,    250 * MS,    500 * MS,     SECOND,        5 * SECOND / 2, 5 * SECOND,
    10 * SECOND, 60 * SECOND, 600 * SECOND, 3600 * SECOND,
};

void counters_add_time(struct counters_histogram *times, int64_t duration)
{
    int bucket = 0;
    while (bucket < COUNTERS_BOUNDS && duration > counters_bounds[bucket])
        bucket++;
    times->buckets[bucket]++;
    times->count++;
    times->sum += duration > 0 ? duration : 0;
}
