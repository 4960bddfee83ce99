#include "tests/simulation/lookup.h"

#include "common/memory.h"
#include "tests/simulation/chance.h"

#include <stdlib.h>

void lookup_ask(struct world *world)
{
    struct run *run = &world->run;
    if (run->lookup.asked || !flow_waits_for_store(run->flow))
        return;
    run->lookup = (struct lookup){.asked = true, .after_saves = run->save_count};
    run->lookup.wants = flow_wants(run->flow, &run->lookup.count);
}

void lookup_read(struct world *world)
{
    struct lookup *lookup = &world->run.lookup;
    if (!lookup->asked || lookup->supplies || world->run.committed < lookup->after_saves)
        return;
    lookup->supplies = memory_zeroed((lookup->count + 1) * sizeof(*lookup->supplies));
    for (size_t i = 0; i < lookup->count; i++)
        lookup->supplies[i] = stored_supply(&world->stored, &lookup->wants[i]);
}

bool lookup_answer(struct world *world)
{
    struct lookup *lookup = &world->run.lookup;
    if (!lookup->supplies)
        return false;
    size_t count = lookup->count > 1 && chance_one_in(&world->chance, 2) ? 1 : lookup->count;
    flow_supply(world->run.flow, lookup->wants, lookup->supplies, count, world->now);
    lookup_clear(lookup);
    world->tally->lookups++;
    return true;
}

void lookup_clear(struct lookup *lookup)
{
    for (size_t i = 0; i < lookup->count; i++) {
        want_clear(&lookup->wants[i]);
        if (lookup->supplies)
            supply_clear(&lookup->supplies[i]);
    }
    free(lookup->wants);
    free(lookup->supplies);
    *lookup = (struct lookup){0};
}
