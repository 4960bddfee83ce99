/* Connects to a Unix stream socket. Each caller words its own failure. */
#pragma once

#include <sys/un.h>

#define UNIX_SOCKET_LONGEST_PATH (sizeof(((struct sockaddr_un *)0)->sun_path) - 1)

/* A blocking descriptor that closes on exec, or -1 with errno set. A path that is empty or longer
 * than UNIX_SOCKET_LONGEST_PATH fails with ENAMETOOLONG. */
int unix_socket_connect(const char *path);
