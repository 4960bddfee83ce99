#include "activator/tcp_listener.h"

#include "common/log.h"
#include "config/listen_address.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORT_TOKEN 16

static void warn_of_token(const struct config *config)
{
    struct stat file;
    if (stat(config->token_file, &file) == 0 && (file.st_mode & S_IROTH))
        log_warning("every user may read %s, and its token may do everything: chmod o-r it",
                    config->token_file);
    if (strlen(config->token) < SHORT_TOKEN)
        log_warning("the token in %s is short enough to guess", config->token_file);
}

static bool turn_on(int fd, int level, int option)
{
    return setsockopt(fd, level, option, &(int){1}, sizeof(int)) == 0;
}

bool tcp_listener_open(const struct config *config, int *listener, struct error *error)
{
    *listener = -1;
    if (!config->listen)
        return true;
    struct sockaddr_storage address = {0};
    listen_address_parse(config->listen, &address);
    int fd = socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* Accepted connections inherit these options. */
    if (fd < 0 || !turn_on(fd, SOL_SOCKET, SO_REUSEADDR) ||
        !turn_on(fd, SOL_SOCKET, SO_KEEPALIVE) || !turn_on(fd, IPPROTO_TCP, TCP_NODELAY) ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)) != 0 || listen(fd, SOMAXCONN) != 0) {
        error_set(error, ERROR_INVALID, "cannot listen at %s: %s", config->listen, strerror(errno));
        if (fd >= 0)
            close(fd);
        return false;
    }
    warn_of_token(config);
    log_info("serving HTTP at %s", config->listen);
    *listener = fd;
    return true;
}
