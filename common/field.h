/* Reads and checks the fields of a request. A field that is absent or null leaves `*value` as it
 * was, so the caller sets the default first. Strings belong to the object. */
#pragma once

#include "common/error.h"

#include <jansson.h>
#include <stdint.h>

bool field_text(const json_t *object, const char *key, const char **value, struct error *error);
bool field_flag(const json_t *object, const char *key, bool *value, struct error *error);
bool field_integer(const json_t *object, const char *key, int64_t least, int64_t most,
                   int64_t *value, struct error *error);

/* Text that passes text_check_name(). */
bool field_name(const json_t *object, const char *key, const char **value, struct error *error);
bool field_required_name(const json_t *object, const char *key, const char **value,
                         struct error *error);

/* An object of at most LIMIT_LABELS names, each with a name or "" as its value. */
bool field_labels(const json_t *object, const char *key, json_t **value, struct error *error);
