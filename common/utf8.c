#include "common/utf8.h"

#include <stdbool.h>
#include <string.h>

static bool continues(char byte)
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
        if (!continues(bytes[i]))
            return 0;
        value = value << 6 | ((unsigned char)bytes[i] & 0x3f);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

size_t utf8_prefix(const char *text, size_t most)
{
    size_t length = strnlen(text, most);
    while (length > 0 && continues(text[length]))
        length--;
    return length;
}
