/* `rouse machines`. */
#pragma once

#include "cli/invocation.h"

int machines_command(const struct invocation *invocation);
