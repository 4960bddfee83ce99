#pragma once

#include "cli/base/invocation.h"

/* Makes the request of `send` or `ask`. Returns NULL if the operands name no receiver and message.
 */
json_t *send_make_request(const struct invocation *invocation);
