/* Models `rouse rerun`. */
#pragma once

#include "tests/simulation/world.h"

/* Makes `copy` go on from a random operation of the finished `original`. Returns false if the rerun
 * is refused. */
bool copy_prepare(struct world *original, struct world *copy);
