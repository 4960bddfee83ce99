/* Leases on SQLite go by the boot id and the monotonic clock. A container can have its own of
 * either, and would then take live leases for expired. So only daemons that agree on both may have
 * a file open together. */
#pragma once

#include "common/error.h"

struct boot {
    char id[40];
    int file; /* the database, which holds this daemon's claim; or -1 */
};

/* Reads the id, and claims the database at `path` for this boot. ERROR_INVALID if a daemon of
 * another has it. The message is only the cause. */
bool boot_claim(struct boot *boot, const char *path, struct error *error);

/* Call it only while SQLite does not have the database open, because closing any descriptor of a
 * file drops the locks that SQLite holds on it. */
void boot_release(struct boot *boot);
