/* `rouse init`: a new project, from the files in templates/. */
#pragma once

#include "cli/invocation.h"

int init_command(const struct invocation *invocation);
