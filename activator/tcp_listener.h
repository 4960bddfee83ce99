/* The TCP socket for `listen`. The activator binds it, so the port may be a privileged one, and
 * stays open while a host is replaced. */
#pragma once

#include "config/config.h"

/* `*listener` is -1 without `listen`, and on failure. */
bool tcp_listener_open(const struct config *config, int *listener, struct error *error);

bool tcp_listener_same(const struct config *old, const struct config *new);

/* Whether the new address could be listened at, once a daemon has let go of the old one. */
bool tcp_listener_check(const struct config *old, const struct config *new, struct error *error);
