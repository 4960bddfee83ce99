#include "tests/simulation/grants.h"

#include "tests/simulation/chance.h"

void grants_add(struct world *world, const struct flow_answer *answer)
{
    if (world->forecast)
        flow_grant(world->run.flow, answer, (struct flow_span){0}, world->now);
}

void grants_keep(struct world *world, struct thread *thread, const struct frame *frame)
{
    json_t *grant = json_object_get(frame->header, "grant");
    if (!grant)
        return;
    world->run.grants = world->run.grants ?: json_array();
    json_array_append(world->run.grants, grant);
    thread->grant = grant;
}

static bool same(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

static bool fits(const json_t *grant, const json_t *request)
{
    static const char *const keys[] = {"retries", "backoff", "every",      "for",
                                       "once",    "cleanup", "concurrent", NULL};
    const json_t *options = json_object_get(json_array_get(grant, 7), "options");
    for (const char *const *key = keys; *key; key++)
        if (!same(json_object_get(options, *key), json_object_get(request, *key)))
            return false;
    return same(json_array_get(grant, 0), json_object_get(request, "name"));
}

json_t *grants_take(struct world *world, struct thread *thread, json_t *request)
{
    const json_t *grant = thread->grant;
    thread->grant = NULL;
    if (!grant || !fits(grant, request) || chance_one_in(&world->chance, 8))
        return NULL;
    json_object_set_new(request, "granted", json_true());
    world->tally->granted++;
    return json_pack("{si sO sO sO sO}", "attempt", 1, "handle", json_array_get(grant, 3), "key",
                     json_array_get(grant, 4), "now", json_array_get(grant, 5), "place",
                     json_array_get(grant, 6));
}
