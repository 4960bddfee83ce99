#include "config/source.h"

#include "common/limits.h"
#include "common/memory.h"
#include "config/prepare.h"

#include <stdlib.h>
#include <string.h>

#ifdef ROUSE_SANITIZE
#include <sanitizer/lsan_interface.h>
#endif

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    QUOTED_BYTES = 160
};

static const struct {
    const char *complaint, *advice;
} advice[] = {
    {"duplicate setting name", "a key may be set only once in its group"},
    {"mismatched element type in array", "put every item of a list in double quotes"},
    {"syntax error",
     "usual causes, here or just above: text or a duration that is not in double quotes (\"30s\"), "
     "a missing = or comma, services in [ ] instead of ( ), an unclosed bracket or quote"},
};

static bool check_bytes(const char *bytes, size_t size, struct mistakes *mistakes)
{
    if (size > LIMIT_CONFIG_BYTES)
        return mistakes_add(mistakes, 0, "the file is larger than the limit of %zu MiB",
                            LIMIT_CONFIG_BYTES >> 20);
    if (memchr(bytes, '\0', size))
        return mistakes_add(mistakes, 0, "the file is UTF-16 or not text; save it as UTF-8");
    return true;
}

/* Without a byte-order mark, and with every line ended by \n alone. */
static char *plain_text(const char *bytes, size_t size)
{
    char *text = memory_resize(NULL, size + sizeof("\n"));
    char *out = text;
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t start = size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    for (size_t i = start; i < size; i++) {
        if (bytes[i] != '\r')
            *out++ = bytes[i];
        else if (i + 1 == size || bytes[i + 1] != '\n')
            *out++ = '\n';
    }
    if (out == text || out[-1] != '\n')
        *out++ = '\n';
    *out = '\0';
    return text;
}

static char *read_text(const char *path, struct mistakes *mistakes)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        mistakes_add(mistakes, 0, "cannot read the config: %m");
        return NULL;
    }
    char *bytes = NULL;
    size_t size = 0;
    for (size_t room = BUFSIZ; size <= LIMIT_CONFIG_BYTES; room *= 2) {
        bytes = memory_resize(bytes, room);
        size += fread(bytes + size, 1, room - size, file);
        if (size < room)
            break;
    }
    char *text = NULL;
    if (ferror(file))
        mistakes_add(mistakes, 0, "cannot read the config: %m");
    else if (check_bytes(bytes, size, mistakes))
        text = plain_text(bytes, size);
    free(bytes);
    fclose(file);
    return text;
}

static void report_syntax(const config_t *tree, const char *text, struct mistakes *mistakes)
{
    unsigned line = 1;
    for (; line < (unsigned)config_error_line(tree) && *text; line++)
        text = strchr(text, '\n') + 1;
    if (!*text) {
        mistakes_add(mistakes, line - 1,
                     "syntax error: the file ends too soon; a value or a closing ), ] or } is "
                     "missing");
        return;
    }

    const char *complaint = config_error_text(tree);
    const char *remedy = "simplify it";
    for (size_t i = 0; i < COUNT_OF(advice); i++)
        if (strcmp(advice[i].complaint, complaint) == 0)
            remedy = advice[i].advice;
    text += strspn(text, " \t");
    size_t length = strcspn(text, "\n");
    mistakes_add(mistakes, line, "%s in `%.*s`; %s", complaint,
                 length < QUOTED_BYTES ? (int)length : QUOTED_BYTES, text, remedy);
}

static bool parse(config_t *tree, const char *text)
{
#ifdef ROUSE_SANITIZE
    /* libconfig 1.5 leaks the string at which it finds a syntax error. */
    __lsan_disable();
    bool parsed = config_read_string(tree, text);
    __lsan_enable();
    return parsed;
#else
    return config_read_string(tree, text);
#endif
}

bool source_read(const char *path, config_t *tree, struct mistakes *mistakes)
{
    char *text = read_text(path, mistakes);
    if (!text)
        return false;
    size_t earlier = mistakes->count;
    char *prepared = prepare_text(text, mistakes);
    if (mistakes->count == earlier && !parse(tree, prepared))
        report_syntax(tree, text, mistakes);
    free(prepared);
    free(text);
    return mistakes->count == earlier;
}
