/* Tells a Rouse store's schema from any other, and brings it up to this version. */
#pragma once

#include "host/store/postgres/session.h"

/* Leases go by the server's time of day, which outlasts its restarts, so all have one boot. */
#define SCHEMA_BOOT "postgresql"

struct schema {
    const char *name;
    const char *machine; /* the one that is opening it */
    bool must_exist;
    int64_t gate; /* the advisory lock that excludes every other writer */
};

/* Creates or migrates the schema within the caller's transaction, so that daemons that start
 * together do it once. A schema that must not be used is ERROR_INVALID. One that cannot be migrated
 * during another daemon's lease is ERROR_UNAVAILABLE. */
void schema_provide(struct session *session, const struct schema *schema);
