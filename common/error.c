#include "common/error.h"

#include "common/escape.h"
#include "common/memory.h"
#include "common/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int exit_status;
} codes[] = {
    [ERROR_NONE] = {"none", 0},
    [ERROR_INVALID] = {"invalid", 2},
    [ERROR_LIMIT] = {"limit", 2},
    [ERROR_PROTOCOL] = {"protocol", 2},
    [ERROR_UNAVAILABLE] = {"unavailable", 3},
    [ERROR_NOT_FOUND] = {"not_found", 4},
    [ERROR_CONFLICT] = {"conflict", 5},
    [ERROR_LOCKED] = {"locked", 5},
    [ERROR_OWNERSHIP_LOST] = {"ownership_lost", 5},
    [ERROR_ACTIVATION] = {"activation", 2},
    [ERROR_DENIED] = {"denied", 6},
    [ERROR_FAILED] = {"failed", 1},
    [ERROR_UNSYNCHRONIZED] = {"unsynchronized", 1},
    [ERROR_TIMEOUT] = {"timeout", 124},
    [ERROR_INTERRUPTED] = {"interrupted", 125},
};

bool error_set(struct error *error, enum error_code code, const char *format, ...)
{
    int saved_errno = errno;

    /* Formatted apart, so that the old message may be one of the arguments. A character that is
     * cut at the end of `raw` lies beyond what is kept. */
    char raw[sizeof(error->message) + UTF8_LONGEST];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof(raw), format, arguments);
    va_end(arguments);

    char *text = escape_bytes(raw, strlen(raw), escape_is_nul);
    size_t length = utf8_prefix(text, sizeof(error->message) - 1);
    memcpy(error->message, text, length);
    error->message[length] = '\0';
    error->code = code;
    free(text);

    errno = saved_errno;
    return false;
}

const char *error_name(enum error_code code)
{
    return codes[code].name;
}

enum error_code error_from_name(const char *name)
{
    for (size_t code = 0; name && code < COUNT_OF(codes); code++)
        if (code != ERROR_NONE && strcmp(codes[code].name, name) == 0)
            return (enum error_code)code;
    return ERROR_FAILED;
}

int error_exit_status(enum error_code code)
{
    return codes[code].exit_status;
}
