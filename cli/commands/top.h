/* rouse top */
#pragma once

#include "cli/base/invocation.h"

int top_command(const struct invocation *invocation);
