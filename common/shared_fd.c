#include "common/shared_fd.h"

#include "common/memory.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *shared_fd_variable(const char *variable, int fd)
{
    struct stat file = {0};
    fstat(fd, &file);
    return memory_format("%s=%ju:%ju/proc/%d/fd/%d", variable, (uintmax_t)file.st_ino,
                         (uintmax_t)file.st_dev, getpid(), fd);
}

bool shared_fd_is(const char *variable, int fd)
{
    char *value = getenv(variable);
    struct stat file;
    if (!value || fstat(fd, &file) != 0 || file.st_ino != strtoumax(value, &value, 10))
        return false;
    /* The script worker of release 1.0 names only pipes, and gives no device. */
    return *value == ':' ? file.st_dev == strtoumax(value + 1, NULL, 10) : S_ISFIFO(file.st_mode);
}

int shared_fd_open(const char *variable)
{
    const char *value = getenv(variable);
    const char *path = value ? strchr(value, '/') : NULL;
    int found = path ? open(path, O_PATH | O_CLOEXEC) : -1;
    if (found < 0)
        return -1;
    char *checked = memory_format("/proc/self/fd/%d", found);
    int fd = shared_fd_is(variable, found) ? open(checked, O_RDWR | O_CLOEXEC) : -1;
    free(checked);
    close(found);
    return fd;
}
