/* Starts a command's process, and leaves watching it to the caller. */
#pragma once

#include "common/command_plan.h"
#include "common/error.h"

#include <sys/types.h>

/* `streams` become its stdin, stdout and stderr. Returns its pid once the program has been
 * executed, or -1 with the reason, which is ERROR_NOT_FOUND if there is no such program. */
pid_t launch_command(const struct command *command, const int streams[3], bool own_group,
                     struct error *error);
