/* An instance's warnings. */
#pragma once

#include "host/store/rules/state.h"

/* Adds a save's warnings, but none that the instance has already and none past its limit. */
void warning_write(struct transaction *tx, struct state *state, const struct changes *changes);

/* The `warnings` of the `show` object. */
json_t *warning_list(struct transaction *tx, const struct state *state);
