/* Answers `ask`: sends a question, and waits until the store has its reply. A commit of this
 * machine wakes the client at once. A hint or the poll finds what other machines have done. */
#pragma once

#include "host/base/call.h"
#include "host/store/operation.h"

void ask_request(struct call *call, const struct frame *request);

/* Wakes those whose questions `op` may have settled. */
void ask_committed(struct host *host, const struct store_op *op);

/* Reads again the questions that were put to the instances in `ids`, or all if that is NULL. */
void ask_review(struct host *host, const json_t *ids);

void asks_open(struct host *host);

/* Call this only after every call has been abandoned. */
void asks_close(struct host *host);
