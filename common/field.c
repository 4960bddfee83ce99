#include "common/field.h"

#include "common/limits.h"
#include "common/text.h"

#include <inttypes.h>

static json_t *lookup(const json_t *object, const char *key)
{
    json_t *field = json_object_get(object, key);
    return json_is_null(field) ? NULL : field;
}

static bool wrong_type(const char *key, const char *wanted, struct error *error)
{
    return error_set(error, ERROR_INVALID, "\"%s\" must be %s", key, wanted);
}

bool field_text(const json_t *object, const char *key, const char **value, struct error *error)
{
    const json_t *field = lookup(object, key);
    if (!field)
        return true;
    if (!json_is_string(field))
        return wrong_type(key, "a string", error);
    *value = json_string_value(field);
    return true;
}

bool field_flag(const json_t *object, const char *key, bool *value, struct error *error)
{
    const json_t *field = lookup(object, key);
    if (!field)
        return true;
    if (!json_is_boolean(field))
        return wrong_type(key, "true or false", error);
    *value = json_is_true(field);
    return true;
}

bool field_integer(const json_t *object, const char *key, int64_t least, int64_t most,
                   int64_t *value, struct error *error)
{
    const json_t *field = lookup(object, key);
    if (!field)
        return true;
    int64_t number = json_integer_value(field);
    if (!json_is_integer(field) || number < least || number > most)
        return error_set(error, ERROR_INVALID,
                         "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, key, least,
                         most);
    *value = number;
    return true;
}

bool field_name(const json_t *object, const char *key, const char **value, struct error *error)
{
    const char *name = NULL;
    if (!field_text(object, key, &name, error))
        return false;
    if (!name)
        return true;
    if (!text_check_name(key, name, error))
        return error_set(error, error->code, "the %s", error->message);
    *value = name;
    return true;
}

bool field_required_name(const json_t *object, const char *key, const char **value,
                         struct error *error)
{
    if (!lookup(object, key))
        return error_set(error, ERROR_INVALID, "\"%s\" is missing", key);
    return field_name(object, key, value, error);
}

static bool check_label(const char *name, const json_t *value, struct error *error)
{
    if (!text_check_name("a label's name", name, error))
        return false;
    if (!json_is_string(value))
        return error_set(error, ERROR_INVALID, "the label \"%s\" must be a string", name);
    return json_string_length(value) == 0 ||
           text_check_name("a label's value", json_string_value(value), error);
}

bool field_labels(const json_t *object, const char *key, json_t **value, struct error *error)
{
    json_t *labels = lookup(object, key);
    if (!labels)
        return true;
    if (!json_is_object(labels))
        return wrong_type(key, "an object of strings", error);
    if (json_object_size(labels) > LIMIT_LABELS)
        return error_set(error, ERROR_LIMIT, "there are %zu labels; the limit is %d",
                         json_object_size(labels), LIMIT_LABELS);
    const char *name;
    json_t *label;
    json_object_foreach (labels, name, label)
        if (!check_label(name, label, error))
            return false;
    *value = labels;
    return true;
}
