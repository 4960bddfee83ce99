/* `rouse backup`. The daemon sends the copy, and this process writes it, so that the file is made
 * with the caller's rights and not the daemon's. */
#pragma once

#include "cli/base/invocation.h"

int backup_command(const struct invocation *invocation);
