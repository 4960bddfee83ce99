/* Tells the store now and then which webhooks and `paths` the config has, so that it can forget
 * the deliveries of those that are long gone. */
#pragma once

#include "host/base/context.h"

void sources_open(struct host *host);
void sources_close(struct host *host);
void sources_reconfigure(struct host *host);
