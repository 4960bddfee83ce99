#include "activator/systemd.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#define PINGS_PER_WATCHDOG 4
#define MOST_SOCKETS 1024

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoll(text, NULL, 10) : otherwise;
}

int manager_socket_count(void)
{
    int64_t count = number_in("LISTEN_PID", 0) == getpid() ? number_in("LISTEN_FDS", 0) : 0;
    return (int)MIN(MAX(count, 0), MOST_SOCKETS);
}

void manager_open(struct manager *manager)
{
    *manager = (struct manager){.fd = -1, .address.sun_family = AF_UNIX, .ping_at = NEVER};
    const char *path = getenv("NOTIFY_SOCKET");
    if (!path || !*path || strlen(path) > sizeof(manager->address.sun_path))
        return;
    memcpy(manager->address.sun_path, path, strlen(path));
    if (*path == '@')
        manager->address.sun_path[0] = '\0';
    manager->address_size = (unsigned)(offsetof(struct sockaddr_un, sun_path) + strlen(path));
    manager->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    setsockopt(manager->fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
               sizeof(struct timeval));

    int64_t watchdog = number_in("WATCHDOG_USEC", 0) / 1000;
    if (watchdog > 0 && number_in("WATCHDOG_PID", getpid()) == getpid()) {
        manager->ping_gap = watchdog / PINGS_PER_WATCHDOG + 1;
        manager->ping_at = 0;
    }
}

void manager_close(struct manager *manager)
{
    if (manager->fd >= 0)
        close(manager->fd);
    manager->fd = -1;
}

/* Takes `message`. Only a change of state is worth a moment's wait for a manager that is busy. */
static void tell(const struct manager *manager, bool vital, char *message)
{
    if (manager->fd >= 0 &&
        sendto(manager->fd, message, strlen(message), vital ? 0 : MSG_DONTWAIT,
               (const struct sockaddr *)&manager->address, manager->address_size) < 0 &&
        vital)
        log_warning("cannot notify the service manager: %m");
    free(message);
}

void manager_ready(struct manager *manager)
{
    if (!manager->ready)
        tell(manager, true, memory_string("READY=1"));
    manager->ready = true;
}

void manager_reloading(const struct manager *manager)
{
    if (manager->ready)
        tell(manager, true,
             memory_format("RELOADING=1\nMONOTONIC_USEC=%" PRId64,
                           clock_microseconds(CLOCK_MONOTONIC)));
}

void manager_reloaded(const struct manager *manager)
{
    if (manager->ready)
        tell(manager, true, memory_string("READY=1"));
}

void manager_status(const struct manager *manager, const char *text)
{
    char *line = text_printable(text, strlen(text));
    tell(manager, false, memory_format("STATUS=%s", line));
    free(line);
}

void manager_stopping(struct manager *manager, int64_t patience)
{
    manager->ready = false;
    tell(manager, true,
         memory_format("STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRId64,
                       MIN(patience, INT64_MAX / 1000) * 1000));
}

bool manager_ping_due(struct manager *manager, int64_t now)
{
    if (now < manager->ping_at)
        return false;
    manager->ping_at = now + manager->ping_gap;
    return true;
}

void manager_pong(const struct manager *manager)
{
    tell(manager, false, memory_string("WATCHDOG=1"));
}
