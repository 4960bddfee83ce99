#include "common/location.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define SCHEMA_KEY "schema="
#define LONGEST_SCHEMA 63
#define KEY_CHARACTERS "abcdefghijklmnopqrstuvwxyz_0123456789"

static bool opens_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

bool location_is_postgres(const char *location)
{
    return opens_with(location, "postgresql://") || opens_with(location, "postgres://");
}

static const char *authority(const char *uri)
{
    return strstr(uri, "://") + strlen("://");
}

/* Past the user and password, if there are any. */
static const char *hosts(const char *uri)
{
    const char *start = authority(uri), *end = start + strcspn(start, "@/");
    return *end == '@' ? end + 1 : start;
}

/* A parameter is known by the ? or & before it. These give NULL after the last. */
static const char *first_parameter(const char *uri)
{
    return strchr(hosts(uri), '?');
}

static const char *next_parameter(const char *parameter)
{
    return strchr(parameter + 1, '&');
}

static int parameter_length(const char *parameter)
{
    return (int)strcspn(parameter + 1, "&");
}

static bool check_encoding(const char *uri)
{
    const char *host = hosts(uri);
    if (strchr(host, '@') || memchr(uri, '?', (size_t)(host - uri)))
        return false;
    for (const char *mark = strchr(uri, '%'); mark; mark = strchr(mark + 1, '%'))
        if (!isxdigit((unsigned char)mark[1]) || !isxdigit((unsigned char)mark[2]))
            return false;
    for (const char *at = first_parameter(uri); at; at = next_parameter(at))
        if (at[1] && at[1 + strspn(at + 1, KEY_CHARACTERS)] != '=')
            return false;
    return true;
}

bool location_check(const char *uri, struct error *error)
{
    if (!check_encoding(uri))
        return error_set(error, ERROR_INVALID,
                         "the URI is not well formed; in a user, password or parameter, write @ as "
                         "%%40, / as %%2F, ? as %%3F, & as %%26 and %% as %%25");
    char *schema = location_schema(uri);
    size_t length = strspn(schema, KEY_CHARACTERS);
    bool plain =
        length > 0 && length <= LONGEST_SCHEMA && !schema[length] && !opens_with(schema, "pg_");
    free(schema);
    return plain ||
           error_set(error, ERROR_INVALID,
                     "the URI's schema must be 1 to %d of a-z, 0-9 and _, and not begin with pg_",
                     LONGEST_SCHEMA);
}

static void append(char **text, const char *more, int length)
{
    char *longer = memory_format("%s%.*s", *text, length, more);
    free(*text);
    *text = longer;
}

char *location_shown(const char *location)
{
    if (!location_is_postgres(location))
        return memory_string(location);
    const char *host = hosts(location), *user = authority(location);
    const char *colon = memchr(user, ':', (size_t)(host - user));
    char *shown = memory_format("%.*s%s%.*s", (int)((colon ? colon : host) - location), location,
                                colon ? ":***@" : "", (int)strcspn(host, "?"), host);
    for (const char *at = first_parameter(location); at; at = next_parameter(at)) {
        int key = (int)strcspn(at, "=");
        bool secret = memmem(at, (size_t)key, "password", strlen("password")) ||
                      memmem(at, (size_t)key, "secret", strlen("secret"));
        append(&shown, at, secret ? key : 1 + parameter_length(at));
        if (secret)
            append(&shown, "=***", (int)strlen("=***"));
    }
    return shown;
}

char *location_schema(const char *uri)
{
    for (const char *at = first_parameter(uri); at; at = next_parameter(at))
        if (opens_with(at + 1, SCHEMA_KEY))
            return memory_format("%.*s", parameter_length(at) - (int)strlen(SCHEMA_KEY),
                                 at + 1 + strlen(SCHEMA_KEY));
    return memory_string("rouse");
}

char *location_without_schema(const char *uri)
{
    const char *at = first_parameter(uri);
    char *rest = memory_format("%.*s", at ? (int)(at - uri) : (int)strlen(uri), uri);
    for (const char *separator = "?"; at; at = next_parameter(at))
        if (at[1] && !opens_with(at + 1, SCHEMA_KEY)) {
            append(&rest, separator, 1);
            append(&rest, at + 1, parameter_length(at));
            separator = "&";
        }
    return rest;
}
