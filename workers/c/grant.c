#include "workers/c/grant.h"

#include "common/clock.h"
#include "common/memory.h"

#include <stdbool.h>
#include <string.h>

/* The parts of a grant. */
enum {
    NAME,
    SINCE,
    UNTIL,
    HANDLE,
    KEY,
    NOW,
    PLACE,
    REST
};

static bool is_option(const char *key)
{
    static const char *const others[] = {"op", "name", "notify", "token", "handle", "undo"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(key, others[i]) == 0)
            return false;
    return true;
}

static bool fits(const json_t *grant, json_t *request)
{
    if (!json_equal(json_array_get(grant, NAME), json_object_get(request, "name")) ||
        strcmp(json_string_value(json_object_get(request, "op")), "step") != 0)
        return false;
    const json_t *options = json_object_get(json_array_get(grant, REST), "options");
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach (request, key, value) {
        if (!is_option(key))
            continue;
        if (!json_equal(value, json_object_get(options, key)))
            return false;
        count++;
    }
    return count == json_object_size(options);
}

json_t *grant_take(const json_t *grant, json_t *request)
{
    if (!grant || !fits(grant, request))
        return NULL;
    int64_t now = clock_monotonic();
    if (now < json_integer_value(json_array_get(grant, SINCE)) ||
        now >= json_integer_value(json_array_get(grant, UNTIL)))
        return NULL;
    json_object_set_new_nocheck(request, "granted", json_true());
    json_t *directive = json_copy(json_array_get(grant, REST)) ?: json_object();
    json_object_set_new_nocheck(directive, "do", json_string_nocheck("try"));
    json_object_set_new_nocheck(directive, "attempt", json_integer(1));
    json_object_set_nocheck(directive, "handle", json_array_get(grant, HANDLE));
    json_object_set_nocheck(directive, "key", json_array_get(grant, KEY));
    json_object_set_nocheck(directive, "now", json_array_get(grant, NOW));
    json_object_set_nocheck(directive, "place", json_array_get(grant, PLACE));
    return directive;
}
