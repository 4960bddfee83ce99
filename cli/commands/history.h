/* `history`: an instance's journal as a tree, or what happened to the instance around it. */
#pragma once

#include "cli/base/invocation.h"

int history_command(const struct invocation *invocation);
