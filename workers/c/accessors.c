/* The public calls that read or set a place, and wait for nothing. */
#include "workers/c/place.h"

#include "common/limits.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_LOG_BYTES ((size_t)64 << 10)

const struct rouse_info *rouse_info(const struct rouse *at)
{
    return &at->info;
}

const char *rouse_header(const struct rouse_headers *headers, const char *name)
{
    for (const char *next = (const char *)headers; name && next && *next;) {
        const char *value = next + strlen(next) + 1;
        if (strcasecmp(next, name) == 0)
            return value;
        next = value + strlen(value) + 1;
    }
    return NULL;
}

struct rouse_bytes rouse_input(const struct rouse *at)
{
    const struct blob *input = at->workflow->run->push.payload;
    return (struct rouse_bytes){blob_data(input), blob_size(input)};
}

bool rouse_unloaded(const struct rouse *at)
{
    return rouse_check(at) == ROUSE_UNLOADED;
}

void rouse_log(const struct rouse *at, enum rouse_level level, const char *format, ...)
{
    static const char *const names[] = {
        [ROUSE_LOG_DEBUG] = "debug", [ROUSE_LOG_WARNING] = "warning", [ROUSE_LOG_ERROR] = "error"};
    if (at->replaying || (rouse_unloaded(at) && !at->attempt))
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    struct run_log_source source = {.level = (size_t)level < COUNT_OF(names) ? names[level] : NULL,
                                    .handle = at->handle};
    run_log_add(&at->workflow->run->log, source, text, strnlen(text, LONGEST_LOG_BYTES));
    free(text);
}

int rouse_output(struct rouse *at, const void *data, size_t size)
{
    blob_unref(at->output);
    /* One byte past the limit is enough for it to be refused when the function returns. */
    at->output =
        size ? blob_copy(data, size > LIMIT_PAYLOAD_BYTES ? LIMIT_PAYLOAD_BYTES + 1 : size) : NULL;
    return ROUSE_OK;
}

int rouse_outputf(struct rouse *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_vformat(format, arguments);
    va_end(arguments);
    rouse_output(at, text, rouse_text(text).size);
    free(text);
    return ROUSE_OK;
}

__attribute__((format(printf, 2, 0))) static int fail(struct rouse *at, const char *format,
                                                      va_list arguments)
{
    char *message = memory_vformat(format, arguments);
    place_set_error(at, ERROR_NONE, ROUSE_FAILED, message);
    free(message);
    return ROUSE_FAILED;
}

int rouse_fail(struct rouse *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = fail(at, format, arguments);
    va_end(arguments);
    return status;
}

int rouse_fail_final(struct rouse *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = fail(at, format, arguments);
    va_end(arguments);
    at->final = true;
    return status;
}

int rouse_fail_certain(struct rouse *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int status = fail(at, format, arguments);
    va_end(arguments);
    at->certain = true;
    return status;
}

const char *rouse_error(const struct rouse *at)
{
    return at->message ? at->message : "";
}

const char *rouse_error_name(const struct rouse *at)
{
    return at->code == ERROR_NONE ? "" : error_name(at->code);
}
