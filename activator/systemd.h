/* The service manager's protocols, as in sd_notify(3) and sd_listen_fds(3). They are spoken
 * directly: libsystemd would bring five more libraries into a daemon that mostly sleeps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

#define MANAGER_FIRST_SOCKET 3

struct manager {
    int fd; /* -1 if nobody listens */
    struct sockaddr_un address;
    unsigned address_size;
    int64_t ping_gap, ping_at; /* NEVER without a watchdog */
    bool ready;                /* it has been told so, and not yet of a stop */
};

/* How many listening sockets this process was given. */
int manager_socket_count(void);

void manager_open(struct manager *manager);
void manager_close(struct manager *manager);

void manager_ready(struct manager *manager);
void manager_reloading(const struct manager *manager);
void manager_reloaded(const struct manager *manager);
void manager_status(const struct manager *manager, const char *text);

/* `patience` is how long the stop may take. */
void manager_stopping(struct manager *manager, int64_t patience);

/* The watchdog is fed only when the host answers, so that it covers both processes. */
bool manager_ping_due(struct manager *manager, int64_t now);
void manager_pong(const struct manager *manager);
