/* Keeps an operation to the rights in its `permitted`. The checks fail with ERROR_DENIED. */
#pragma once

#include "common/right.h"
#include "host/store/rules/state.h"

bool permission_has(const struct store_op *op, enum right right, const char *type);
bool permission_check(const struct transaction *tx, enum right right, const char *type,
                      struct error *error);

/* These work as state_find() does, and the first asks for the right to read. A refusal does not
 * reveal the instance's type. */
bool permission_find(struct transaction *tx, const char *id, struct state *state,
                     struct error *error);
bool permission_find_for(struct transaction *tx, enum right right, const char *id,
                         struct state *state, struct error *error);

/* Returns the text of a JSON object keyed by the types that may be read, or NULL for all. */
char *permission_readable(const struct store_op *op);
