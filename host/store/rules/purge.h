/* Deletes finished instances. */
#pragma once

#include "host/store/rules/state.h"

void purge_instance(struct transaction *tx, const struct state *state);
