#include "common/release.h"

#include "common/memory.h"

#include <stdbool.h>
#include <string.h>

char *release_path(const char *path, const char *named, const char *release)
{
    size_t length = strlen(named);
    bool inside = strncmp(path, named, length) == 0 && (path[length] == '/' || !path[length]);
    return inside ? memory_format("%s%s", release, path + length) : memory_string(path);
}
