/* Shortcuts for the JSON of frames and records, which every step pays for. Nearly all of it is
 * flat: an object of whole numbers, booleans, printable ASCII text and arrays of those. Jansson
 * takes several times as long over that, and is left whatever is not so simple. The results are the
 * same.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* As json_loadb(). */
json_t *flat_load(const char *text, size_t size, size_t flags, json_error_t *error);

/* A member's value, during its visit: either its JSON text, or what Jansson has made of that. */
struct flat_value {
    const char *text;
    size_t size;
    json_t *parsed;
};

/* Returns whether to go on. A key may come again, and then its last value counts. */
typedef bool flat_visitor(const char *key, struct flat_value value, void *context);

/* Visits an object's members without building it. Returns false if the text is no object, or the
 * visitor has refused a member. */
bool flat_visit(const char *text, size_t size, flat_visitor *visit, void *context);

/* These give 0 for what is no integer, a new string or else NULL, and a new reference. */
int64_t flat_integer(struct flat_value value);
char *flat_text(struct flat_value value);
json_t *flat_json(struct flat_value value);

/* Writes an object as JSON_COMPACT does, a member at a time. A zeroed writer is ready. */
struct flat_writer {
    char *text;
    size_t size, capacity;
};

/* Bytes of `text` that are not UTF-8 are escaped, as by text_json(). */
void flat_add_text(struct flat_writer *writer, const char *key, const char *text);
void flat_add_integer(struct flat_writer *writer, const char *key, int64_t number);
void flat_add(struct flat_writer *writer, const char *key, const json_t *value);

/* Closes the object and appends `after`. Returns the writer's text, for the caller to free. */
char *flat_finish(struct flat_writer *writer, const char *after);
