/* The one reader of files that hold secrets. It may block, so it is for errands and for the reading
 * of the config, and never for a loop. */
#pragma once

#include "common/blob.h"
#include "common/error.h"

/* Returns the bytes of the plain file at the absolute `path`, or NULL if there are more than
 * `most`. Root would be reading on behalf of whoever chose the file, so it refuses one that another
 * user could change or replace. An error names the path and quotes nothing of the content. */
struct blob *secret_file_read(const char *path, size_t most, struct error *error);
