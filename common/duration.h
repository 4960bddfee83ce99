/* Durations as people write them: "250ms", "90 min", "1.5h", "1h30m", "3 days", or seconds. */
#pragma once

#include "common/error.h"

#include <stdint.h>

#define DURATION_TEXT_SIZE 32

/* "never" and "forever" give NEVER; a caller for whom that makes no sense refuses it. */
bool duration_parse(const char *text, int64_t *ms, struct error *error);

/* The two largest units, such as "1h30m". Returns `text`. */
char *duration_format(int64_t ms, char text[DURATION_TEXT_SIZE]);
