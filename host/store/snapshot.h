/* A copy of a live SQLite store as of one moment. It is made by a thread and a connection of its
 * own, which hold up no writer, in a file beside the store that has no name. */
#pragma once

#include "common/blob.h"
#include "common/error.h"

#include <stdint.h>

struct snapshot;

/* ERROR_INVALID for a store of another kind. */
struct snapshot *snapshot_begin(const char *location, struct error *error);

/* Readable once the copying is over. Then call snapshot_finish(). */
int snapshot_fd(const struct snapshot *snapshot);
bool snapshot_finish(struct snapshot *snapshot, int64_t *size, struct error *error);

bool snapshot_read(const struct snapshot *snapshot, int64_t offset, size_t most,
                   struct blob **piece, struct error *error);

/* Gives up the copying, if it is under way. */
void snapshot_free(struct snapshot *snapshot);
