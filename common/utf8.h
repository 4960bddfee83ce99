/* Reads UTF-8 strictly: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_LONGEST 4

/* The length of the character that `bytes` open with, or 0 if it is invalid. `size` is not 0. */
size_t utf8_decode(const char *bytes, size_t size, uint32_t *character);

/* The length of the longest prefix of valid `text` that has at most `most` bytes and ends between
 * two characters. */
size_t utf8_prefix(const char *text, size_t most);

/* Where to cut bytes that may not be text: at `at`, or up to three bytes earlier, so that no
 * character is split. It reads `bytes[at]`. */
size_t utf8_cut(const char *bytes, size_t at);

/* Whether `byte` belongs to a character that began before it. */
bool utf8_continues(char byte);

/* How many characters valid `text` has. */
size_t utf8_count(const char *text);
