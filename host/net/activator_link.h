/* This is the host's end of the link to the activator. host.h lists the messages. */
#pragma once

#include "common/frame.h"
#include "host/base/context.h"

#include <jansson.h>

/* `handle` is given each message that the activator sends. */
void activator_link_open(struct host *host, int fd, struct frame_reader *unread,
                         void (*handle)(struct host *host, const struct frame *message));

/* Sends the message `op`. Takes `fields`, which may be NULL. */
void activator_link_send(struct host *host, const char *op, json_t *fields);
