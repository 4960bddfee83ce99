/* A watcher is a process that watches one service's `paths`, as that service's user. It sends each
 * report of common/watch_report.h as one packet, and waits for an answer of one byte. */
#pragma once

#include "config/config.h"

#define WATCHER_NAME "roused-watcher"
#define WATCHER_STORED 'y'
#define WATCHER_NOT_STORED 'n'

/* Call this in a process that the activator has just forked. It exits with an errno. */
_Noreturn void watcher_become(const struct config *config, const struct config_service *service,
                              int channel, pid_t parent);
