/* The daemon's first process: it starts, watches and ends all the others. It has one thread, never
 * opens the store and never reads a client's bytes, so it can always fork. */
#pragma once

#include "config/config.h"

/* For the host: roused's options of those names. */
struct activator_flags {
    bool skip_time, replay_always;
};

/* Returns the daemon's exit status once it has stopped and nothing that it started is left. */
int activator_run(const struct config *config, struct activator_flags flags);
