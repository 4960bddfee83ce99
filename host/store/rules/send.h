/* Queues messages, by id or by key. */
#pragma once

#include "host/store/rules/question.h"

/* Fills in the OUT fields of `outcome`, whose id the caller frees. `asker` is NULL unless a
 * workflow asks. */
bool send_message(struct transaction *tx, const struct send *send, const struct asker *asker,
                  struct store_send *outcome, struct error *error);
