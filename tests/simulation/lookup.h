/* The store's look-up of what a flow wants. It reads after exactly the saves that were queued
 * before it, and its answer may reach the flow much later. */
#pragma once

#include "tests/simulation/world.h"

/* Begins a look-up if the flow waits for one, and none is under way. */
void lookup_ask(struct world *world);

/* Reads from the store if the look-up's turn has come. */
void lookup_read(struct world *world);

/* Gives the flow some of what was read. Returns false if nothing has been. */
bool lookup_answer(struct world *world);

void lookup_clear(struct lookup *lookup);
