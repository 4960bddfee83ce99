#include "config/path.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

char *path_tidy(const char *path)
{
    char *tidy = memory_zeroed(strlen(path) + sizeof("."));
    char *out = tidy;
    if (*path == '/')
        *out++ = '/';
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length > 1 || *path != '.') {
            if (out > tidy && out[-1] != '/')
                *out++ = '/';
            out = mempcpy(out, path, length);
        }
        path += length;
    }
    if (out == tidy)
        *out = '.';
    return tidy;
}

char *path_from(const char *folder, const char *path)
{
    char *joined = memory_format("%s/%s", *path == '/' ? "" : folder, path);
    char *tidy = path_tidy(joined);
    free(joined);
    return tidy;
}

bool path_stays_under(const char *path)
{
    if (*path == '/')
        return false;
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.')
            return false;
        path += length;
    }
    return true;
}
