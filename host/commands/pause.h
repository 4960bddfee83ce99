/* Answers `pause`, which keeps the runs of a type from beginning on any machine. */
#pragma once

#include "host/base/call.h"

void pause_request(struct call *call, const struct frame *request);
