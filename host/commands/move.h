/* The `move` command: gives an instance, or all of a type, the address that is configured now. */
#pragma once

#include "host/base/call.h"

void move_request(struct call *call, const struct frame *request);
