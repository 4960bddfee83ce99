#include "host/http/files.h"

#include <string.h>

static const struct file files[] = {
#include "files.inc"
    {0},
};

const struct file *files_find(const char *path)
{
    path = strcmp(path, "/") == 0 ? "/index.html" : path;
    for (const struct file *file = files; file->path; file++)
        if (strcmp(file->path, path) == 0)
            return file;
    return NULL;
}
