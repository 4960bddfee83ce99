/* `parallel`: runs branches at the same time, and prints their output in order. */
#pragma once

#include "cli/base/invocation.h"

int parallel_command(const struct invocation *invocation);
