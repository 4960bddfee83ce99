/* Reads UTF-8 strictly: no overlong forms, no surrogates, nothing past U+10FFFF. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define UTF8_LONGEST 4

/* The length of the character that `bytes` open with, or 0 if it is invalid. `size` is not 0. */
size_t utf8_decode(const char *bytes, size_t size, uint32_t *character);

/* The length of the longest prefix of valid `text` that has at most `most` bytes and ends between
 * two characters. */
size_t utf8_prefix(const char *text, size_t most);
