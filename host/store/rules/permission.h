/* Keeps an operation to the types in its `permitted`. Both functions fail with ERROR_DENIED. */
#pragma once

#include "host/store/rules/state.h"

bool permission_check(const struct transaction *tx, const char *type, struct error *error);

/* Works as state_find() does. A refusal does not reveal the instance's type. */
bool permission_find(struct transaction *tx, const char *id, struct state *state,
                     struct error *error);
