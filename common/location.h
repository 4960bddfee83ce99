/* Where a store is: a path, or a PostgreSQL URI, which may hold a password. */
#pragma once

#include "common/error.h"

bool location_is_postgres(const char *location);

/* Refuses a URI in which a password could be taken for something else, and so be shown. The message
 * quotes nothing of it. */
bool location_check(const char *uri, struct error *error);

/* A new string that is fit to show: a checked URI has *** for its passwords. */
char *location_shown(const char *location);

/* The schema that a checked URI names, or "rouse"; and the URI without it. New strings. */
char *location_schema(const char *uri);
char *location_without_schema(const char *uri);
