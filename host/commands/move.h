/* Answers `move`, which gives an instance, or every instance of a type, the address that is
 * configured now. */
#pragma once

#include "host/base/call.h"

void move_request(struct call *call, const struct frame *request);
