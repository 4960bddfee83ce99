/* The SQLite back end. Several daemons on one computer may share its file. */
#pragma once

#include "host/store/driver.h"
#include "host/store/store.h"

/* Touches nothing before the first transaction. `options` has both its clocks. */
struct driver *sqlite_driver(const struct store_options *options);
