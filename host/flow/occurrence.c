#include "host/flow/occurrence.h"

#include "common/memory.h"

int64_t occurrence_next(const struct body *body, const char *name)
{
    const int64_t *count = map_get(&body->occurrences, name ?: "");
    return count ? *count : 0;
}

int64_t occurrence_use(struct body *body, const char *name)
{
    int64_t *count = map_get(&body->occurrences, name ?: "");
    if (!count) {
        count = memory_zeroed(sizeof(*count));
        map_put(&body->occurrences, name ?: "", count);
    }
    return (*count)++;
}
