/* `rouse logs`: what an instance's runs have written. */
#pragma once

#include "cli/base/invocation.h"

int logs_command(const struct invocation *invocation);
