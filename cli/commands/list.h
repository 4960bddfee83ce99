/* `list`: every instance that matches, a page at a time. */
#pragma once

#include "cli/base/invocation.h"

int list_command(const struct invocation *invocation);
