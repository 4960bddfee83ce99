/* The dashboard's files, which are built into the program. */
#pragma once

#include <stddef.h>

struct file {
    const char *path, *type, *bytes;
    size_t size;
};

/* NULL if there is none at the URL's `path`. */
const struct file *files_find(const char *path);
