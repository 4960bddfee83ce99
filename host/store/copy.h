/* Copies a stopped store into an empty one, of either kind. */
#pragma once

#include "common/error.h"

#include <stdint.h>

struct copy_progress {
    const char *table;
    int64_t rows, total;
    bool verifying;
};

/* Copies everything or nothing: the copy is read back and compared before it is committed. `from`
 * keeps all its data, though it is migrated if it is older. It fails with ERROR_CONFLICT if a
 * daemon is using either store, or if `to` is not empty. */
bool copy_store(const char *from, const char *to,
                void (*report)(const struct copy_progress *progress), struct error *error);
