/* Tells a Rouse store's schema from any other, and brings it up to this version. */
#pragma once

#include "host/store/postgres/session.h"

struct schema {
    const char *name;
    bool must_exist;
    int64_t gate; /* the advisory lock that excludes every other writer */
};

/* Creates or migrates the schema within the caller's transaction, so that daemons that start
 * together do it once. A schema that must not be used is ERROR_INVALID. */
void schema_provide(struct session *session, const struct schema *schema);
