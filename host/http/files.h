/* Holds the dashboard's files, which are built into the program. */
#pragma once

#include <stddef.h>

struct file {
    const char *path, *type, *bytes;
    size_t size;
};

/* Finds the file at the URL's `path`, or returns NULL. */
const struct file *files_find(const char *path);
