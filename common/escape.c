#include "common/escape.h"

#include "common/memory.h"
#include "common/utf8.h"

#include <string.h>

enum {
    ESCAPE_BYTES = 4
}; /* \xNN */

bool escape_is_nul(uint32_t character)
{
    return character == 0;
}

size_t escape_clean_span(const char *bytes, size_t size, escape_test *unwanted)
{
    size_t span = 0;
    while (span < size) {
        uint32_t character;
        size_t length = utf8_decode(bytes + span, size - span, &character);
        if (length == 0 || unwanted(character))
            break;
        span += length;
    }
    return span;
}

static char *put_escape(char *out, char byte)
{
    static const char letters[] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    static const char digits[] = "0123456789abcdef";
    unsigned char value = (unsigned char)byte;
    *out++ = '\\';
    if (value < sizeof(letters) && letters[value]) {
        *out++ = letters[value];
        return out;
    }
    *out++ = 'x';
    *out++ = digits[value >> 4];
    *out++ = digits[value & 0xf];
    return out;
}

char *escape_bytes(const char *bytes, size_t size, escape_test *unwanted)
{
    size_t span = escape_clean_span(bytes, size, unwanted);
    char *text = memory_resize(NULL, span + (size - span) * ESCAPE_BYTES + 1);
    char *out = text;
    for (size_t done = 0; done < size; done++) {
        out = mempcpy(out, bytes + done, span);
        done += span;
        if (done == size)
            break;
        out = put_escape(out, bytes[done]);
        span = escape_clean_span(bytes + done + 1, size - done - 1, unwanted);
    }
    *out = '\0';
    return text;
}
