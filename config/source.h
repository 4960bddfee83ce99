/* Reads a config file, however an editor saved it, into libconfig's tree. */
#pragma once

#include "config/mistakes.h"

#include <libconfig.h>

/* `tree` is initialized. False if the file cannot be read or its syntax is wrong. */
bool source_read(const char *path, config_t *tree, struct mistakes *mistakes);
