#include "workers/c/dial.h"

#include "common/unix_socket.h"

#include <errno.h>
#include <string.h>

int dial_daemon(const char *path, struct error *error)
{
    size_t length = strlen(path);
    if (length == 0 || length > UNIX_SOCKET_LONGEST_PATH) {
        error_set(error, ERROR_INVALID, "the socket's path is %zu bytes; it must be 1 to %zu",
                  length, UNIX_SOCKET_LONGEST_PATH);
        return -1;
    }
    int fd = unix_socket_connect(path);
    if (fd < 0)
        error_set(error, errno == EACCES ? ERROR_DENIED : ERROR_UNAVAILABLE,
                  "cannot reach roused at %s: %s", path, strerror(errno));
    return fd;
}
