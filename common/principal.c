#include "common/principal.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *principal_named(const char *kind, const char *name)
{
    json_t *principal = json_pack("{ss so s[]}", "kind", kind, "name", text_json(name), "groups");
    char *text = json_dumps(principal, JSON_COMPACT);
    json_decref(principal);
    return text;
}

/* Whether a JSON string or number reads as `text`. */
static bool reads_as(const json_t *value, const char *text)
{
    char number[sizeof("-9223372036854775808")];
    snprintf(number, sizeof(number), "%lld", json_integer_value(value));
    const char *own = json_is_integer(value) ? number : json_string_value(value);
    return own && text && strcmp(own, text) == 0;
}

static bool holds(const json_t *array, const char *text)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (reads_as(json_array_get(array, i), text))
            return true;
    return false;
}

/* Either may match: a name is missing while the user database is slow, and one person may have
 * another uid on another machine. */
static bool is_starter(const json_t *principal, const struct starter *starter)
{
    return reads_as(json_object_get(principal, "kind"), starter->kind) &&
           (reads_as(json_object_get(principal, "name"), starter->name) ||
            reads_as(json_object_get(principal, "uid"), starter->uid));
}

static bool judge(const json_t *principal, struct sender_filter filter,
                  const struct starter *starter, struct error *error)
{
    const json_t *kind = json_object_get(principal, "kind");
    if (!reads_as(kind, "user") && !reads_as(kind, "token"))
        return error_set(error, ERROR_DENIED, "it must come from a person");
    const char *name = json_string_value(json_object_get(principal, "name")) ?: "";
    if (filter.from_group && !holds(json_object_get(principal, "groups"), filter.from_group) &&
        !holds(json_object_get(principal, "gids"), filter.from_group))
        return error_set(error, ERROR_DENIED,
                         "it must come from a member of the group \"%s\", which %s is not",
                         filter.from_group, name);
    if (filter.not_starter && !starter->kind)
        return error_set(error, ERROR_DENIED,
                         "it must not come from whoever started the instance, and that is unknown");
    if (filter.not_starter && is_starter(principal, starter))
        return error_set(error, ERROR_DENIED,
                         "it must come from somebody other than %s, who started the instance",
                         name);
    return true;
}

bool principal_passes(const char *principal, struct sender_filter filter,
                      const struct starter *starter, struct error *error)
{
    if (!filter.from_group && !filter.not_starter)
        return true;
    json_t *parsed = principal ? json_loads(principal, 0, NULL) : NULL;
    bool passes = judge(parsed, filter, starter, error);
    json_decref(parsed);
    return passes;
}

struct starter starter_copy(const struct starter *starter)
{
    return (struct starter){memory_string(starter->kind), memory_string(starter->name),
                            memory_string(starter->uid)};
}

void starter_clear(struct starter *starter)
{
    free(starter->kind);
    free(starter->name);
    free(starter->uid);
    *starter = (struct starter){0};
}
