/* The store's part in the one lock that a program's scopes take, for which strangers queue too. */
#pragma once

#include "tests/simulation/world.h"

/* Carries out ACTION_LOCK or ACTION_UNLOCK. */
void simulated_lock_act(struct world *world, const struct action *action);

/* A stranger asks for the lock. */
void simulated_lock_crowd(struct world *world);

/* A stranger that holds the lock lets go. False if none holds it. */
bool simulated_lock_yield(struct world *world);

/* Requires a slot for each locked scope that has a try under way, as `step` now has. */
void simulated_lock_check_try(const struct world *world, const struct statement *step);

/* Requires that an instance that has completed has left no request, and then withdraws any. */
void simulated_lock_finish(struct world *world);
