#include "cli/base/output.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "common/utf8.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void put_printable(const char *bytes, size_t size)
{
    char *text = text_printable(bytes, size);
    fputs(text, stdout);
    free(text);
}

void output_message(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *raw = memory_vformat(format, arguments);
    va_end(arguments);
    char *text = text_printable(raw, strlen(raw));
    output_flush();
    fprintf(stderr, "rouse: %s\n", text);
    free(text);
    free(raw);
}

int output_failure(const struct error *error)
{
    /* Every race has losers, and each replay would log them again. */
    if (error->code != ERROR_INTERRUPTED)
        output_message("%s", error->message);
    return error_exit_status(error->code);
}

int output_misuse(const char *message)
{
    output_message("%s", message);
    return error_exit_status(ERROR_INVALID);
}

void output_payload(const struct blob *payload)
{
    const char *bytes = blob_data(payload);
    size_t size = blob_size(payload);
    if (!isatty(STDOUT_FILENO)) {
        fwrite(bytes, 1, size, stdout);
        return;
    }
    size_t start = 0;
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] != '\n' && bytes[i] != '\t')
            continue;
        put_printable(bytes + start, i - start);
        putchar(bytes[i]);
        start = i + 1;
    }
    put_printable(bytes + start, size - start);
    if (size > 0 && bytes[size - 1] != '\n')
        putchar('\n');
}

void output_line(const char *text)
{
    put_printable(text, strlen(text));
    putchar('\n');
}

void output_text(const char *text)
{
    while (*text) {
        size_t length = strcspn(text, "\t");
        put_printable(text, length);
        for (text += length; *text == '\t'; text++)
            putchar('\t');
    }
}

void output_json(const json_t *value)
{
    /* JSON itself escapes only the first 32 control characters, and ASCII leaves DEL. */
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENSURE_ASCII);
    for (char *rest = text; rest;) {
        fputs(strsep(&rest, "\x7f"), stdout);
        fputs(rest ? "\\u007F" : "\n", stdout);
    }
    free(text);
}

const char *output_field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

char *output_joined(const json_t *array)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        abort();
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *item = json_string_value(json_array_get(array, i));
        fprintf(stream, "%s%s", i ? ", " : "", item ? item : "");
    }
    fclose(stream);
    return text;
}

char *output_names(const json_t *object, const char *key, const char *count_key, size_t most)
{
    const json_t *all = json_object_get(object, key);
    json_t *first = json_array();
    for (size_t i = 0; i < json_array_size(all) && i < most; i++)
        json_array_append(first, json_array_get(all, i));
    json_int_t count =
        json_integer_value(json_object_get(object, count_key)) ?: (json_int_t)json_array_size(all);
    json_int_t others = count - (json_int_t)json_array_size(first);
    if (others > 0)
        json_array_append_new(first, json_sprintf("and %lld more", others));
    char *text = output_joined(first);
    json_decref(first);
    return text;
}

char *output_relative(const char *time)
{
    int64_t then;
    struct error error;
    if (!timestamp_parse(time, &then, &error))
        return memory_string(time);
    int64_t gap = then - clock_wall();
    int64_t seconds = (llabs(gap) + 500) / 1000;
    if (seconds == 0)
        return memory_string("now");
    char text[DURATION_TEXT_SIZE];
    duration_format(seconds * 1000, text);
    return gap > 0 ? memory_format("in %s", text) : memory_format("%s ago", text);
}

char *output_excerpt(const json_t *object, const char *key, size_t most)
{
    char *size_key = memory_format("%s_size", key);
    long long size = json_integer_value(json_object_get(object, size_key));
    free(size_key);

    const char *text = output_field(object, key);
    size_t length = strlen(text);
    if (length == 0)
        return size ? memory_format("(%lld bytes, not text)", size) : memory_string("");
    if (text[length - 1] == '\n')
        length--;
    if (length <= most)
        return memory_format("%.*s", (int)length, text);
    return memory_format("%.*s... (%lld bytes)", (int)utf8_prefix(text, most), text, size);
}

char *output_address(const json_t *address)
{
    return memory_format("%s/%s in site %s (%s, %s)", output_field(address, "application"),
                         output_field(address, "service"), output_field(address, "site"),
                         output_field(address, "kind"), output_field(address, "activation"));
}

int output_flush(void)
{
    static int first_failure;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !first_failure)
        first_failure = errno ?: EIO;
    return first_failure;
}

int output_finish(int status)
{
    int failure = output_flush();
    if (!failure)
        return status;
    output_message("cannot write to stdout: %s", strerror(failure));
    return status ? status : error_exit_status(ERROR_INVALID);
}

bool output_warning(const json_t *reply)
{
    const char *warning = output_field(reply, "warning");
    if (*warning)
        output_message("warning: %s", warning);
    return *warning;
}

void output_instance_warnings(const json_t *outcome)
{
    const json_t *warnings = json_object_get(outcome, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        output_message("warning: %s: %s", output_field(json_array_get(warnings, i), "kind"),
                       output_field(json_array_get(warnings, i), "message"));
}
