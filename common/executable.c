#include "common/executable.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINE_SIZE 257 /* as much of a #! line as the kernel reads, and a NUL */

/* Takes `path`. */
static char *under(const char *folder, char *path)
{
    if (!folder || path[0] == '/')
        return path;
    char *joined = memory_format("%s/%s", folder, path);
    free(path);
    return joined;
}

char *executable_find(const char *name, const char *search, const char *folder)
{
    if (strchr(name, '/'))
        return under(folder, memory_string(name));

    for (const char *entry = search ? search : _PATH_DEFPATH;; entry++) {
        int length = (int)strcspn(entry, ":");
        char *path = under(
            folder, memory_format("%.*s/%s", length ? length : 1, length ? entry : ".", name));
        struct stat file;
        if (access(path, X_OK) == 0 && stat(path, &file) == 0 && S_ISREG(file.st_mode))
            return path;
        free(path);
        entry += length;
        if (!*entry)
            return NULL;
    }
}

static void read_first_line(const char *path, char line[LINE_SIZE])
{
    memset(line, 0, LINE_SIZE);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return;
    if (pread(fd, line, LINE_SIZE - 1, 0) > 0)
        line[strcspn(line, "\n")] = '\0';
    close(fd);
}

bool executable_check(const char *path, struct error *error)
{
    char line[LINE_SIZE];
    read_first_line(path, line);
    if (strncmp(line, "\xEF\xBB\xBF", 3) == 0 || strncmp(line, "\xFF\xFE#", 3) == 0)
        return error_set(error, ERROR_INVALID,
                         "cannot run %s: it starts with a byte-order mark; save it as plain UTF-8",
                         path);
    if (strncmp(line, "#!", 2) == 0 && strchr(line, '\r'))
        return error_set(error, ERROR_INVALID,
                         "cannot run %s: it has CRLF (Windows) line endings; save it with LF",
                         path);
    return true;
}

void executable_explain(const char *path, int cause, struct error *error)
{
    char line[LINE_SIZE];
    read_first_line(path, line);
    bool script = strncmp(line, "#!", 2) == 0;
    struct stat file;
    bool exists = stat(path, &file) == 0;

    if (exists && S_ISDIR(file.st_mode))
        error_set(error, ERROR_INVALID, "cannot run %s: it is a folder", path);
    else if (exists && cause == EACCES && access(path, X_OK) != 0)
        error_set(error, ERROR_DENIED, "cannot run %s: it is not executable (try chmod +x)", path);
    else if (script && cause == ENOENT)
        error_set(error, ERROR_NOT_FOUND, "cannot run %s: the interpreter in \"%s\" does not exist",
                  path, line);
    else if (!script && cause == ENOEXEC)
        error_set(error, ERROR_INVALID,
                  "cannot run %s: it has no #! line (start a script with #!/bin/sh)", path);
    else
        error_set(error, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_INVALID, "cannot run %s: %s",
                  path, strerror(cause));
}
