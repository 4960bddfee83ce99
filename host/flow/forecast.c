#include "host/flow/forecast.h"

#include "common/memory.h"

#include <stdlib.h>

static json_t *options_of(const json_t *request)
{
    static const char *const keys[] = {"arguments", "retries", "backoff", "max_backoff", "every",
                                       "for",       "timeout", "stall",   "kill_after",  "secret"};
    json_t *options = NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(request, keys[i]);
        if (!value || json_is_null(value))
            continue;
        options = options ?: json_object();
        json_object_set_nocheck(options, keys[i], value);
    }
    return options;
}

static void empty(struct forecast_step *slot)
{
    json_decref(slot->name);
    json_decref(slot->options);
    *slot = (struct forecast_step){0};
}

void forecast_note(struct forecast *forecast, uint64_t point, const json_t *request)
{
    if (!request && !forecast_find(forecast, point))
        return;
    if (!forecast->slots)
        forecast->slots = memory_zeroed(FORECAST_SLOTS * sizeof(*forecast->slots));
    struct forecast_step *slot = &forecast->slots[point % FORECAST_SLOTS];
    empty(slot);
    if (request)
        *slot = (struct forecast_step){point, json_incref(json_object_get(request, "name")),
                                       options_of(request)};
}

const struct forecast_step *forecast_find(const struct forecast *forecast, uint64_t point)
{
    const struct forecast_step *slot =
        forecast->slots ? &forecast->slots[point % FORECAST_SLOTS] : NULL;
    return slot && slot->name && slot->point == point ? slot : NULL;
}

void forecast_clear(struct forecast *forecast)
{
    for (size_t i = 0; forecast->slots && i < FORECAST_SLOTS; i++)
        empty(&forecast->slots[i]);
    free(forecast->slots);
    forecast->slots = NULL;
}
