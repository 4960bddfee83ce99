/* The part of `run` that shows a stored command's output as it comes, and finds its exit status. */
#pragma once

#include "cli/base/client.h"

/* From now on Ctrl-C, a hang-up or SIGTERM says how to follow or cancel `id`, and exits. */
void run_follow_allow_detach(const char *id);

/* `home` is the command's folder: see common/stored_command.h. Returns the exit status. */
int run_follow(struct client *client, const char *id, const char *home);
