#include "common/log.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Set once, before there are threads. */
static const char *process_name = "rouse";
static bool debugging;

void log_open(const char *name)
{
    process_name = name;
    debugging = getenv("ROUSE_DEBUG") != NULL;
}

__attribute__((format(printf, 2, 0))) static void write_line(const char *level, const char *format,
                                                             va_list arguments)
{
    int saved_errno = errno;
    char *message = memory_vformat(format, arguments);
    char *printable = text_printable(message, strlen(message));
    char now[TIMESTAMP_TEXT_SIZE];

    /* One write, so that the lines of several processes do not mix. */
    char *line = memory_format("%s %s: %s%s\n", timestamp_format(clock_wall(), now), process_name,
                               level, printable);
    fputs(line, stderr);
    free(line);
    free(printable);
    free(message);
    errno = saved_errno;
}

void log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("error: ", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_info(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line("", format, arguments);
    va_end(arguments);
}

void log_debug(const char *format, ...)
{
    if (!debugging)
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line("debug: ", format, arguments);
    va_end(arguments);
}
