/* Starts a command's process. command.c, its only user, then watches it. */
#pragma once

#include "common/command.h"

#include <sys/types.h>

/* `streams` become its stdin, stdout and stderr. Returns its pid once the program has been
 * executed, or -1 with the reason, which is ERROR_NOT_FOUND if there is no such program. */
pid_t launch_command(const struct command *command, const int streams[3], bool own_group,
                     struct error *error);
