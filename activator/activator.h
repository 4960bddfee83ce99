/* The daemon's first process: it starts, watches and ends all the others. It has one thread, never
 * opens the store and never reads a client's bytes, so it can always fork. */
#pragma once

#include "activator/flags.h"
#include "config/config.h"

/* Returns the daemon's exit status once it has stopped and nothing that it started is left.
 * `state` is from takeover_read() in a restart, and is emptied once it has been used. Otherwise it
 * is NULL. */
int activator_run(const struct config *config, struct activator_flags flags, json_t *state);
