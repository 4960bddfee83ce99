/* Reads the value of the key `listen`: a port, or an address and a port. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

/* False if `listen` is not an address; that of a loaded config is. */
bool listen_address_parse(const char *listen, struct sockaddr_storage *address);
