#include "host/engine/own_socket.h"

#include "common/log.h"
#include "common/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

struct own_socket {
    struct sockaddr_un address;
    struct stat file;
};

void own_socket_open(struct host *host, int socket)
{
    struct own_socket *own = host->own_socket = memory_zeroed(sizeof(*own));
    getsockname(socket, (struct sockaddr *)&own->address, &(socklen_t){sizeof(own->address)});
    (void)stat(own->address.sun_path, &own->file);
    own_socket_check(host);
}

void own_socket_close(struct host *host)
{
    free(host->own_socket);
}

void own_socket_check(struct host *host)
{
    const struct own_socket *own = host->own_socket;
    if (!own)
        return;
    struct stat now;
    bool lost = stat(own->address.sun_path, &now) == 0
                    ? now.st_dev != own->file.st_dev || now.st_ino != own->file.st_ino
                    : errno == ENOENT || errno == ENOTDIR;
    if (lost && !host->cut_off)
        log_error("%s: " HOST_CUT_OFF, own->address.sun_path);
    if (!lost && host->cut_off)
        log_info("%s is back", own->address.sun_path);
    host->cut_off = lost;
}
