/* The rules of the operations, shared by every back end. Each carries out `tx->op` as operation.h
 * promises, and refuses before it writes anything. */
#pragma once

#include "host/store/rules/sql.h"

#define X(NAME, name, rule, flags) void rule(struct transaction *tx);
STORE_OPERATIONS(X)
#undef X
