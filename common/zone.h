/* Time zones by name, from the system's database. Times and offsets are in seconds, and a NULL zone
 * is the local one. */
#pragma once

#include "common/error.h"

#include <stdint.h>

bool zone_check(const char *zone, struct error *error);

/* The C library takes a zone only through TZ. This puts TZ in the environment, so that later it is
 * only ever replaced, which other threads' getenv() can bear. Call it before there are any. */
void zone_prepare(void);

/* East of UTC. For one thread only. */
int zone_offset(const char *zone, int64_t moment);
