/* The TCP socket for `listen`. The activator binds it, so the port may be a privileged one, and
 * stays open while a host is replaced. */
#pragma once

#include "config/config.h"

/* `*listener` is -1 without `listen`, and on failure. */
bool tcp_listener_open(const struct config *config, int *listener, struct error *error);
