/* json.c turns a config into JSON and back, for config.h. Comparing two configs uses this part. */
#pragma once

#include "config/settings.h"
#include "config/types.h"

/* Whether two structs hold the same value for the setting. */
bool config_json_same(const struct setting *setting, const void *a, const void *b);
