/* Keeps an operation to the types in its `permitted`. Both fail with ERROR_DENIED. */
#pragma once

#include "host/store/rules/state.h"

bool permission_check(const struct transaction *tx, const char *type, struct error *error);

/* As state_find(). The refusal does not give the instance's type away. */
bool permission_find(struct transaction *tx, const char *id, struct state *state,
                     struct error *error);
