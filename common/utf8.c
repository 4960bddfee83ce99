#include "common/utf8.h"

#include <string.h>

bool utf8_continues(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t utf8_decode(const char *bytes, size_t size, uint32_t *character)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint32_t value = (unsigned char)bytes[0];
    *character = value;
    if (value < 0x80)
        return 1;
    if (value < 0xc0 || value >= 0xf8)
        return 0;

    size_t length = 2 + (value >= 0xe0) + (value >= 0xf0);
    if (length > size)
        return 0;
    value &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if (!utf8_continues(bytes[i]))
            return 0;
        value = value << 6 | ((unsigned char)bytes[i] & 0x3f);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

/* The last offset from `least` to `at` where a character starts, or else `least`. */
static size_t last_boundary(const char *bytes, size_t least, size_t at)
{
    while (at > least && utf8_continues(bytes[at]))
        at--;
    return at;
}

size_t utf8_prefix(const char *text, size_t most)
{
    return last_boundary(text, 0, strnlen(text, most));
}

size_t utf8_cut(const char *bytes, size_t at)
{
    return last_boundary(bytes, at < UTF8_LONGEST ? 0 : at - (UTF8_LONGEST - 1), at);
}

size_t utf8_count(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += !utf8_continues(*text);
    return count;
}
