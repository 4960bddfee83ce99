/* Puts a pool's runnable instances into its workers: loads into free slots, frees slots that idle
 * instances hold, and asks for more workers. It decides afresh each time, so a call too many is
 * harmless. */
#pragma once

#include "host/engine/pool.h"

void dispatch(struct pool *pool);
