/* `rouse machines`. */
#pragma once

#include "cli/base/invocation.h"

int machines_command(const struct invocation *invocation);
