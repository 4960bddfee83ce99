#include "common/flat.h"

#include "common/memory.h"
#include "common/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_KEY = 31,
    DEEPEST_ARRAY = 2,
    MOST_SAFE_DIGITS = 18, /* no number of this many overflows */
    LONGEST_INTEGER = 20,
    FIRST_CAPACITY = 512,
};

static inline bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Counts the leading bytes that stand for themselves between quotes. */
static size_t plain_span(const char *text, size_t size)
{
    size_t count = 0;
    while (count < size && is_plain(text[count]))
        count++;
    return count;
}

struct reader {
    const char *at, *end;
};

static inline bool skip(struct reader *reader, const char *word)
{
    size_t length = strlen(word);
    bool found =
        (size_t)(reader->end - reader->at) >= length && memcmp(reader->at, word, length) == 0;
    reader->at += found ? length : 0;
    return found;
}

/* Each of these passes over something flat, or returns false. */

/* This one begins after the opening quote. */
static bool pass_text(struct reader *reader)
{
    do
        reader->at += plain_span(reader->at, (size_t)(reader->end - reader->at));
    while (skip(reader, "\\\"") || skip(reader, "\\\\"));
    return skip(reader, "\"");
}

static bool pass_digits(struct reader *reader)
{
    const char *first = reader->at;
    while (reader->at < reader->end && *reader->at >= '0' && *reader->at <= '9')
        reader->at++;
    return reader->at > first && reader->at - first <= MOST_SAFE_DIGITS;
}

static bool pass_value(struct reader *reader, int depth)
{
    if (skip(reader, "\""))
        return pass_text(reader);
    if (!skip(reader, "["))
        return skip(reader, "0") || skip(reader, "true") || skip(reader, "false") ||
               skip(reader, "null") || pass_digits(reader);
    bool flat = depth < DEEPEST_ARRAY && pass_value(reader, depth + 1);
    while (flat && skip(reader, ","))
        flat = pass_value(reader, depth + 1);
    return flat && skip(reader, "]");
}

static struct flat_value take_value(struct reader *reader)
{
    const char *text = reader->at;
    bool flat = pass_value(reader, 0);
    return (struct flat_value){flat ? text : NULL, (size_t)(reader->at - text)};
}

static bool visit_member(struct reader *reader, flat_visitor *visit, void *context)
{
    if (!skip(reader, "\""))
        return false;
    char key[LONGEST_KEY + 1];
    size_t length = 0;
    while (length < LONGEST_KEY && reader->at < reader->end && is_plain(*reader->at))
        key[length++] = *reader->at++;
    key[length] = '\0';
    if (!skip(reader, "\":"))
        return false;
    struct flat_value value = take_value(reader);
    return value.text && visit(key, value, context);
}

static bool visit_flat(const char *text, size_t size, flat_visitor *visit, void *context)
{
    struct reader reader = {text, text + size};
    bool flat = skip(&reader, "{") && visit_member(&reader, visit, context);
    while (flat && skip(&reader, ","))
        flat = visit_member(&reader, visit, context);
    return flat && skip(&reader, "}") && reader.at == reader.end;
}

bool flat_visit(const char *text, size_t size, flat_visitor *visit, void *context)
{
    if (visit_flat(text, size, visit, context))
        return true;
    json_t *object = json_loadb(text, size, 0, NULL), *member;
    bool visited = json_is_object(object);
    const char *key;
    json_object_foreach (object, key, member)
        visited = visited && visit(key, (struct flat_value){.parsed = member}, context);
    json_decref(object);
    return visited;
}

int64_t flat_integer(struct flat_value value)
{
    if (value.parsed)
        return json_integer_value(value.parsed);
    int64_t number = 0;
    for (size_t i = 0; i < value.size && value.text[i] >= '0' && value.text[i] <= '9'; i++)
        number = 10 * number + (value.text[i] - '0');
    return number;
}

char *flat_text(struct flat_value value)
{
    if (value.parsed || *value.text != '"')
        return memory_string(json_string_value(value.parsed));
    char *text = memory_resize(NULL, value.size), *end = text;
    for (const char *at = value.text + 1; *at != '"'; at++)
        *end++ = *at == '\\' ? *++at : *at;
    *end = '\0';
    return text;
}

static json_t *string_of(struct flat_value value)
{
    if (!memchr(value.text, '\\', value.size))
        return json_stringn_nocheck(value.text + 1, value.size - 2);
    char *text = flat_text(value);
    json_t *string = json_string_nocheck(text);
    free(text);
    return string;
}

static json_t *array_of(struct flat_value value)
{
    json_t *array = json_array();
    struct reader reader = {value.text + 1, value.text + value.size};
    do
        json_array_append_new(array, flat_json(take_value(&reader)));
    while (skip(&reader, ","));
    return array;
}

json_t *flat_json(struct flat_value value)
{
    if (value.parsed)
        return json_incref(value.parsed);
    switch (*value.text) {
    case '"':
        return string_of(value);
    case '[':
        return array_of(value);
    case 't':
        return json_true();
    case 'f':
        return json_false();
    case 'n':
        return json_null();
    default:
        return json_integer(flat_integer(value));
    }
}

/* What a repeated key means depends on the flags, so that is left to Jansson. */
static bool add_new_member(const char *key, struct flat_value value, void *object)
{
    size_t before = json_object_size(object);
    json_object_set_new_nocheck(object, key, flat_json(value));
    return json_object_size(object) > before;
}

json_t *flat_load(const char *text, size_t size, size_t flags, json_error_t *error)
{
    json_t *object = json_object();
    if (visit_flat(text, size, add_new_member, object))
        return object;
    json_decref(object);
    return json_loadb(text, size, flags, error);
}

static inline void append(struct flat_writer *writer, const char *bytes, size_t size)
{
    if (!writer->text || writer->capacity - writer->size < size) {
        writer->capacity = 2 * writer->size + size + FIRST_CAPACITY;
        writer->text = memory_resize(writer->text, writer->capacity);
    }
    memcpy(writer->text + writer->size, bytes, size);
    writer->size += size;
}

static int append_piece(const char *bytes, size_t size, void *writer)
{
    append(writer, bytes, size);
    return 0;
}

static void append_any(struct flat_writer *writer, const json_t *value)
{
    int failed = json_dump_callback(value, append_piece, writer, JSON_COMPACT | JSON_ENCODE_ANY);
    assert(!failed);
}

static bool append_if_plain(struct flat_writer *writer, const char *text, size_t size)
{
    if (plain_span(text, size) < size)
        return false;
    append(writer, "\"", 1);
    append(writer, text, size);
    append(writer, "\"", 1);
    return true;
}

static void append_text(struct flat_writer *writer, const char *text)
{
    if (append_if_plain(writer, text, strlen(text)))
        return;
    json_t *string = text_json(text);
    append_any(writer, string);
    json_decref(string);
}

static void append_key(struct flat_writer *writer, const char *key)
{
    append(writer, writer->size ? "," : "{", 1);
    append_text(writer, key);
    append(writer, ":", 1);
}

void flat_add_text(struct flat_writer *writer, const char *key, const char *text)
{
    append_key(writer, key);
    append_text(writer, text);
}

static void append_integer(struct flat_writer *writer, int64_t number)
{
    char digits[LONGEST_INTEGER];
    size_t first = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        digits[--first] = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        digits[--first] = '-';
    append(writer, digits + first, sizeof digits - first);
}

void flat_add_integer(struct flat_writer *writer, const char *key, int64_t number)
{
    append_key(writer, key);
    append_integer(writer, number);
}

static void append_value(struct flat_writer *writer, const json_t *value)
{
    if (json_is_integer(value)) {
        append_integer(writer, json_integer_value(value));
    } else if (json_is_true(value)) {
        append(writer, "true", strlen("true"));
    } else if (json_array_size(value) > 0) {
        for (size_t i = 0; i < json_array_size(value); i++) {
            append(writer, i ? "," : "[", 1);
            append_value(writer, json_array_get(value, i));
        }
        append(writer, "]", 1);
    } else if (!json_is_string(value) ||
               !append_if_plain(writer, json_string_value(value), json_string_length(value))) {
        append_any(writer, value);
    }
}

void flat_add(struct flat_writer *writer, const char *key, const json_t *value)
{
    append_key(writer, key);
    append_value(writer, value);
}

char *flat_finish(struct flat_writer *writer, const char *after)
{
    if (writer->size == 0)
        append(writer, "{", 1);
    append(writer, "}", 1);
    append(writer, after, strlen(after) + 1);
    writer->size--;
    return writer->text;
}
