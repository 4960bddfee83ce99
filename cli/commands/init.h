/* `rouse init`: a new project, from the files in templates/. */
#pragma once

#include "cli/base/invocation.h"

int init_command(const struct invocation *invocation);
