#include "common/backoff.h"

int64_t backoff_delay(int64_t first, int64_t longest, int64_t failures, uint64_t random)
{
    int64_t delay = first < longest ? first : longest;
    if (delay <= 0)
        return 0;
    for (int64_t failure = 1; failure < failures && delay < longest; failure++)
        delay = delay > longest / 2 ? longest : 2 * delay;
    return delay - (int64_t)(random % (uint64_t)(delay / 5 + 1));
}
