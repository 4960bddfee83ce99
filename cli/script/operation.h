/* A script's operations that run none of its code. */
#pragma once

#include "cli/base/client.h"

/* Whether a `start` or `send` is an operation of the run, and not a plain command. */
bool operation_applies(const struct client *client);

/* Says in `request` that its file cannot be read. That is for the host to judge, because on replay
 * the file is not needed. */
void operation_mark_unreadable(json_t *request, const struct error *cause);

/* Takes `request`, and makes it with the payload that one of the two options gives, as an operation
 * where that applies. Clear `reply` whether or not this succeeds. */
bool operation_deliver(const struct invocation *invocation, struct client *client, json_t *request,
                       enum option_id text, enum option_id file, struct frame *reply,
                       struct error *error);
