/* The SQLite back end. Several daemons on one computer may share its file. */
#pragma once

#include "host/store/driver.h"
#include "host/store/options.h"

/* Touches nothing before the first transaction. */
struct driver *sqlite_driver(const struct store_options *options);
