/* rouse top */
#pragma once

#include "cli/invocation.h"

int top_command(const struct invocation *invocation);
