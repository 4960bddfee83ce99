/* Time zones by name, from the system's database. Times and offsets are in seconds, and a NULL zone
 * is the local one. */
#pragma once

#include "common/error.h"

#include <stdint.h>

bool zone_check(const char *zone, struct error *error);

/* Refuses a TZ in the environment that the C library would take for UTC without a word. */
bool zone_check_local(struct error *error);

/* A hash of the zone's file, which changes when an upgrade of the database changes its rules. */
uint64_t zone_rules(const char *zone);

/* Has zone_offset() read its zone's file again. */
void zone_reload(void);

/* The C library takes a zone only through TZ. This puts TZ in the environment, so that later it is
 * only ever replaced, which other threads' getenv() can bear. Call it before there are any. */
void zone_prepare(void);

/* East of UTC. For one thread only. */
int zone_offset(const char *zone, int64_t moment);
