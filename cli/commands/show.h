/* `show`: where one instance stands, and for one that is stuck, what to run next. */
#pragma once

#include "cli/base/invocation.h"

int show_command(const struct invocation *invocation);
