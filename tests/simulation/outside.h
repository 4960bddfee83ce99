/* What surrounds a simulated instance: the store's part in actions, children, senders, and an
 * operator. */
#pragma once

#include "tests/simulation/world.h"

void outside_carry_out(struct world *world, const struct action_list *list);

/* Sends a message, ends a child, wakes or cancels the instance, or does nothing. */
void outside_stir(struct world *world);

/* Does one of the things that an idle instance says it waits for. False if there is none. */
bool outside_oblige(struct world *world, const struct standing *standing);

/* Does what a suspended instance needs. */
void outside_operate(struct world *world);

/* Retries an instance that has timed out, if no undo has run. */
void outside_finished(struct world *world);

/* With `now`, the running steps are stopped too. */
void outside_cancel(struct world *world, bool now);

/* May edit the program. Call it between loads. */
void outside_deploy(struct world *world);
