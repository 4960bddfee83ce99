/* What carrying a config as JSON shares with the rest of the folder. */
#pragma once

#include "config/settings.h"
#include "config/types.h"

/* Whether two structs hold the same value for the setting. */
bool transfer_same(const struct setting *setting, const void *a, const void *b);
