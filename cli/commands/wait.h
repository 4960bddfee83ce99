/* `wait`: an instance's result. */
#pragma once

#include "cli/base/client.h"

int wait_command(const struct invocation *invocation);

/* The same, for a wait that `client` has already asked for. */
int wait_for_answer(const struct invocation *invocation, struct client *client, const char *id);
