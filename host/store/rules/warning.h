/* An instance's warnings. */
#pragma once

#include "host/store/rules/state.h"

/* Adds a save's warnings, but none that the instance has already and none past its limit. */
void warning_write(struct transaction *tx, struct state *state, const struct changes *changes);

/* Adds a warning of the store's own, and reports it to the host. `kind` is a constant, and
 * `message` is taken. */
void warning_raise(struct transaction *tx, struct state *state, const char *kind, char *message);

/* The `warnings` of the `show` object. */
json_t *warning_list(struct transaction *tx, const struct state *state);
