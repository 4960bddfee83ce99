/* The store's file as another program sees it. */
#pragma once

#include "common/blob.h"

#include <sqlite3.h>

/* Opens the file at the fixture's location, and runs `sql`. */
sqlite3 *outside_open(const char *sql);

struct blob *outside_read(const char *path);
void outside_write(const char *path, const void *bytes, size_t size);
