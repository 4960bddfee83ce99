/* Looks at the files that a config names, for what its own syntax cannot show. */
#pragma once

#include "config/config.h"

/* For --check, on stderr. False if a program cannot be run; a risk is only a warning. */
bool audit_check(const struct config *config);

/* For a start or a reload, where all are warnings: a program may yet be deployed. */
void audit_warn(const struct config *config);

/* Prints "PATH: text" as one harmless line. */
void audit_say(FILE *stream, const struct config *config, const char *text);
