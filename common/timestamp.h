/* Wall-clock times as text. */
#pragma once

#include "common/error.h"

#include <jansson.h>
#include <stdint.h>

#define TIMESTAMP_TEXT_SIZE 32

/* RFC 3339, or "YYYY-MM-DD HH:MM[:SS]" in the local time zone. Anything else, and a local time that
 * a change of the clocks skips or repeats, is refused with the accepted forms. */
bool timestamp_parse(const char *text, int64_t *ms, struct error *error);

/* RFC 3339 in UTC with milliseconds. Returns `text`. */
char *timestamp_format(int64_t ms, char text[TIMESTAMP_TEXT_SIZE]);

/* The same as a new JSON string, or null for NEVER. */
json_t *timestamp_json(int64_t ms);
