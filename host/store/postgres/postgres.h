/* The PostgreSQL back end: one connection for each machine, which also carries the hints. */
#pragma once

#include "host/store/driver.h"
#include "host/store/options.h"

/* Touches nothing before the first transaction. The location has passed location_check(). */
struct driver *postgres_driver(const struct store_options *options);
