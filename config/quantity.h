/* Sizes, shares of a CPU and rates, as people write them. On failure the result is untouched. */
#pragma once

#include "config/types.h"

/* "512M", "1.5 GiB", "64mb" or a number of bytes. Every unit is a power of 1024. */
bool quantity_size(const char *text, int64_t *bytes, struct error *error);

/* "50%" or "1.5 cores". */
bool quantity_cpu(const char *text, int *per_cent, struct error *error);

/* "10/s", "100 per minute" or "5/10s". */
bool quantity_rate(const char *text, struct config_rate *rate, struct error *error);

/* Whether `text`, in any letter case and without the spaces around it, is one of `words`, which
 * ends with NULL. */
bool quantity_is_word(const char *text, const char *const *words);
