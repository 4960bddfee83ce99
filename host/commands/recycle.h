/* Answers `recycle`, which replaces a type's workers, and `reset`, which forgets its failed starts.
 */
#pragma once

#include "host/base/call.h"

void recycle_request(struct call *call, const struct frame *request);
void recycle_reset(struct call *call, const struct frame *request);
