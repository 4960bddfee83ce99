/* Clients that wait for an instance to finish or be suspended. Local commits wake them at once, and
 * a hint or the poll finds what other machines have done. */
#pragma once

#include "host/base/call.h"
#include "host/store/operation.h"

void wait_open(struct host *host);

/* After every call has been abandoned. */
void wait_close(struct host *host);

void wait_request(struct call *call, const struct frame *request);

/* `just_created` spares a look at the store, when the instance's start has only now committed. */
void wait_add(struct call *call, const char *id, int64_t timeout, bool just_created);

bool wait_any(const struct host *host);

/* `op` gave the notice. If it saved the instance's result, the store need not be asked for that. */
void wait_notice(struct host *host, const struct store_op *op, const struct store_notice *notice);

/* Looks at those of the ids that are waited for; with NULL, at all that are. */
void wait_review(struct host *host, const json_t *ids);
