/* Answers `wait`, once an instance has finished or been suspended. A commit of this machine wakes
 * the client at once. A hint or the poll finds what other machines have done. */
#pragma once

#include "host/base/call.h"
#include "host/store/operation.h"

void wait_open(struct host *host);

/* Call this only after every call has been abandoned. */
void wait_close(struct host *host);

void wait_request(struct call *call, const struct frame *request);

/* Makes `call` wait for the instance. Set `just_created` if its start has only now committed, which
 * saves reading it from the store. */
void wait_add(struct call *call, const char *id, int64_t timeout, bool just_created);

bool wait_any(const struct host *host);

/* Wakes those who wait for the instance of `notice`, which came from `op`. If `op` saved the
 * instance's result, the store is not asked for it again. */
void wait_notice(struct host *host, const struct store_op *op, const struct store_notice *notice);

/* Reads again each instance in `ids` that a client waits for. If `ids` is NULL, it reads all that
 * are waited for. */
void wait_review(struct host *host, const json_t *ids);

/* Whether the caller may have one more wait open. */
bool wait_check_room(const struct call *call, struct error *error);
