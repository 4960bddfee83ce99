/* Carries out the host's messages, which host/host.h lists. The host is not trusted with more than
 * names: an address is resolved afresh, and a message that makes no sense is ignored. */
#pragma once

#include <jansson.h>

/* `activator` is a struct activator. */
void host_messages_handle(void *activator, const json_t *message);
