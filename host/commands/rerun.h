/* The `rerun` command. */
#pragma once

#include "host/base/call.h"

void rerun_request(struct call *call, const struct frame *request);
