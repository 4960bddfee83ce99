/* Checks the text of one value against its setting, and stores it. */
#pragma once

#include "common/error.h"
#include "config/settings.h"

/* Replaces what is in `field`, or for a list adds an item. Relative paths start at `folder`. On
 * failure the field is as it was. */
bool value_parse(const struct setting *setting, const char *text, const char *folder, void *field,
                 struct error *error);
