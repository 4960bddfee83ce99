/* The host's end of the link to the activator. host.h lists the messages. */
#pragma once

#include "host/base/context.h"

#include <jansson.h>

void activator_link_open(struct host *host, int fd);

/* Takes `fields`, which may be NULL. */
void activator_link_send(struct host *host, const char *op, json_t *fields);
