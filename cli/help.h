/* --help, written from the catalog. */
#pragma once

#include "cli/base/command.h"

#include <stdio.h>

void help_overview(void);
void help_command(const struct command_spec *command);

/* The whole catalog, for what makes man pages and completion. */
void help_json(void);

/* What follows a message about a bad command line. `command` may be NULL. */
void help_reminder(const struct command_spec *command);
