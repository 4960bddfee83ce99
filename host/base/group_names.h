/* The names of a caller's groups. */
#pragma once

#include <jansson.h>
#include <sys/types.h>

/* Returns a new array with a string for each group: its name, or its number if it has none. While
 * the user database is slow they are the names last seen, if any. */
json_t *group_names(const gid_t *gids, size_t count);
