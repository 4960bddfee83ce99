/* Says why an executing instance is not running, as far as this machine can tell. */
#pragma once

#include "host/base/context.h"

/* Returns the `held` of the `show` object `instance`, whose address is `address`, or NULL. The text
 * may point into `instance`. */
const char *held_reason(const struct host *host, const json_t *instance,
                        const struct address *address);
