/* `wait`: an instance's result. */
#pragma once

#include "cli/base/client.h"

/* Prints the answer to a wait that `client` has already asked for, and returns the exit status. */
int wait_for_answer(const struct invocation *invocation, struct client *client, const char *id);
