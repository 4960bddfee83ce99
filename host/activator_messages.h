/* Acts on the messages that the activator sends to the host. host.h lists them. */
#pragma once

#include "common/frame.h"
#include "host/base/context.h"

/* A message with an unknown "op" is ignored. */
void activator_messages_handle(struct host *host, const struct frame *message);
