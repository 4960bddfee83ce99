/* A copy of a live SQLite store as it was at one moment. A thread with its own connection makes it,
 * without holding up any writer, in an unnamed file beside the store. */
#pragma once

#include "common/blob.h"
#include "common/error.h"

#include <stdint.h>

struct snapshot;

/* Starts the copying. It fails with ERROR_INVALID for a PostgreSQL store. */
struct snapshot *snapshot_begin(const char *location, struct error *error);

/* This descriptor is readable once the copying is over. Then call snapshot_finish(). */
int snapshot_fd(const struct snapshot *snapshot);
bool snapshot_finish(struct snapshot *snapshot, int64_t *size, struct error *error);

bool snapshot_read(const struct snapshot *snapshot, int64_t offset, size_t most,
                   struct blob **piece, struct error *error);

/* Gives up the copying, if it is under way. */
void snapshot_free(struct snapshot *snapshot);
