/* Replaces invalid UTF-8 and unwanted characters with backslash escapes. Most code wants the
 * ready-made forms in common/text.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef bool escape_test(uint32_t character);

bool escape_is_nul(uint32_t character);

/* How many bytes come before the first character that is invalid or unwanted. */
size_t escape_clean_span(const char *bytes, size_t size, escape_test *unwanted);

/* A new string of valid UTF-8. */
char *escape_bytes(const char *bytes, size_t size, escape_test *unwanted);
