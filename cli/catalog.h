/* The commands, each declared once. Parsing and --help both come from these declarations. */
#pragma once

#include "cli/base/command.h"

/* Every command, and the options that all of them take. */
extern const struct command_table catalog;
