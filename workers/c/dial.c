#include "workers/c/dial.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int dial_daemon(const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length == 0 || length >= sizeof(address.sun_path)) {
        error_set(error, ERROR_INVALID, "the socket's path is %zu bytes; it must be 1 to %zu",
                  length, sizeof(address.sun_path) - 1);
        return -1;
    }
    memcpy(address.sun_path, path, length + 1);

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 &&
        TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof(address))) == 0)
        return fd;
    error_set(error, errno == EACCES ? ERROR_DENIED : ERROR_UNAVAILABLE,
              "cannot reach roused at %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}
