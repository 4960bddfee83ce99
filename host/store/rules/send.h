/* Queues messages, by id or by key. */
#pragma once

#include "host/store/rules/sql.h"

/* Fills in the OUT fields of `outcome`, whose id the caller frees. */
bool send_message(struct transaction *tx, const struct send *send, struct store_send *outcome,
                  struct error *error);
