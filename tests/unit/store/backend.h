/* What the conformance suite needs from a back end. */
#pragma once

#include "host/store/driver.h"
#include "host/store/store.h"

/* The location of a new, empty store, which lasts until backend_destroy(). */
const char *backend_create(void);
void backend_destroy(void);

struct driver *backend_driver(const struct store_options *options);

/* Makes the database itself refuse every record with the number 13. */
void backend_refuse_record_13(void);
