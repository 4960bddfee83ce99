#include "config/value.h"

#include "common/clock.h"
#include "common/cron.h"
#include "common/duration.h"
#include "common/location.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/zone.h"
#include "config/path.h"
#include "config/quantity.h"
#include "config/secrets.h"
#include "config/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *const off_words[] = {"off",     "false",     "none",     "never",
                                        "forever", "unlimited", "infinity", NULL};
static const char *const true_words[] = {"true", "yes", "on", "1", NULL};
static const char *const false_words[] = {"false", "no", "off", "0", NULL};

static const char *or_endless(const struct setting *setting)
{
    if (setting->may_be_off)
        return ", or \"off\"";
    return setting->may_be_never ? ", or \"never\"" : "";
}

static bool parse_count(const struct setting *setting, const char *text, int *count,
                        struct error *error)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < setting->least || number > setting->most)
        return error_set(error, ERROR_INVALID,
                         "must be a whole number from %" PRId64 " to %" PRId64 "%s, not %.80s",
                         setting->least, setting->most, or_endless(setting),
                         *text ? text : "empty");
    *count = (int)number;
    return true;
}

static bool parse_duration(const struct setting *setting, const char *text, int64_t *duration,
                           struct error *error)
{
    int64_t ms;
    char least[DURATION_TEXT_SIZE];
    if (!duration_parse(text, &ms, error))
        return false;
    if (ms == NEVER && !setting->may_be_never)
        return error_set(error, ERROR_INVALID, "cannot be \"%.80s\"; give a duration", text);
    if (ms < setting->least)
        return error_set(error, ERROR_INVALID, "must be at least %s%s",
                         duration_format(setting->least, least), or_endless(setting));
    *duration = ms;
    return true;
}

static bool parse_size(const struct setting *setting, const char *text, int64_t *size,
                       struct error *error)
{
    int64_t bytes;
    if (!quantity_size(text, &bytes, error))
        return false;
    if (bytes < setting->least)
        return error_set(error, ERROR_INVALID,
                         "must be at least \"%" PRId64 "M\"%s; %.80s is %" PRId64 " bytes",
                         setting->least >> 20, or_endless(setting), text, bytes);
    *size = bytes;
    return true;
}

static bool parse_flag(const char *text, bool *flag, struct error *error)
{
    if (!quantity_is_word(text, true_words) && !quantity_is_word(text, false_words))
        return error_set(error, ERROR_INVALID, "must be true or false, not %.80s", text);
    *flag = quantity_is_word(text, true_words);
    return true;
}

static void turn_off(const struct setting *setting, void *field)
{
    if (setting->type == SETTING_TEXT) {
        free(*(char **)field);
        *(char **)field = NULL;
    } else if (setting->type == SETTING_RATE) {
        *(struct config_rate *)field = (struct config_rate){0};
    } else if (setting->type == SETTING_COUNT || setting->type == SETTING_CPU) {
        *(int *)field = (int)setting->off;
    } else {
        *(int64_t *)field = setting->off;
    }
}

static bool check_choice(const struct setting *setting, const char *text, struct error *error)
{
    const char *first = setting->choices[0], *second = setting->choices[1];
    if (settings_offers(setting, text))
        return true;
    if (setting->choices[2])
        return error_set(error, ERROR_INVALID, "must be \"%s\", \"%s\" or \"%s\", not \"%.80s\"",
                         first, second, setting->choices[2], text);
    return error_set(error, ERROR_INVALID, "must be \"%s%s%s\", not \"%.80s\"", first,
                     second ? "\" or \"" : "", second ? second : "", text);
}

static bool check_path(const char *text, struct error *error)
{
    if (!*text)
        return error_set(error, ERROR_INVALID, "the path is empty");
    if (*text == '~' || *text == '$')
        return error_set(error, ERROR_INVALID, "%c is not expanded; write the path in full", *text);
    if (strstr(text, "://"))
        return error_set(error, ERROR_INVALID, "must be a path on this machine, not a URI");
    return true;
}

/* A new string, or NULL. Wildcards in the name of `folder` stand for themselves. */
static char *parse_glob(const char *text, const char *folder, struct error *error)
{
    if (!check_path(text, error))
        return NULL;
    const char *brace = strchr(text, '{'), *mistake = NULL;
    if (strstr(text, "**"))
        mistake = "** is not supported; write a glob for each depth, such as in/* and in/*/*";
    else if (brace && strchr(brace, ',') && (brace == text || brace[-1] != '\\'))
        mistake = "{a,b} is not supported; write a glob for each";
    else if (text[strlen(text) - 1] == '/')
        mistake = "this is a folder; add * to take the files in it";
    if (mistake) {
        error_set(error, ERROR_INVALID, "%s", mistake);
        return NULL;
    }
    char *escaped = memory_zeroed(2 * strlen(folder) + 1), *out = escaped;
    for (; *folder; *out++ = *folder++)
        if (strchr("*?[\\", *folder))
            *out++ = '\\';
    char *glob = path_from(escaped, text);
    free(escaped);
    return glob;
}

static bool check_inner_path(const char *text, struct error *error)
{
    if (!text_check_name("the path", text, error) || !check_path(text, error))
        return false;
    return path_stays_under(text) ||
           error_set(error, ERROR_INVALID,
                     "\"%s\" must be a relative path without \"..\"; to use another folder, name "
                     "it in sites",
                     text);
}

/* Whether `text` begins with a variable's name, and `next` follows that. */
static bool names_variable(const char *text, char next)
{
    const char *end = text;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > text && *end == next && !isdigit((unsigned char)*text);
}

static bool check_variable(const char *text, struct error *error)
{
    return names_variable(text, '\0') ||
           error_set(error, ERROR_INVALID, "must be a variable's name: letters, digits and _");
}

/* The message leaves the item out, since it may be a secret. */
static bool check_assignment(const char *text, struct error *error)
{
    return names_variable(text, '=') ||
           error_set(error, ERROR_INVALID,
                     "must be \"NAME=value\", with only letters, digits and _ before the =");
}

static char *parse_location(const char *text, const char *folder, struct error *error)
{
    if (location_is_postgres(text))
        return location_check(text, error) ? memory_string(text) : NULL;
    if (!strstr(text, "://"))
        return check_path(text, error) ? path_from(folder, text) : NULL;
    error_set(error, ERROR_INVALID, "must be a path, or a URI that begins postgresql://");
    return NULL;
}

/* A new string, or NULL. */
static char *parse_text(const struct setting *setting, const char *text, const char *folder,
                        struct error *error)
{
    switch (setting->form) {
    case FORM_CHOICE:
        return check_choice(setting, text, error) ? memory_string(text) : NULL;
    case FORM_NAME:
    case FORM_ACCOUNT:
        return text_check_name("the name", text, error) ? memory_string(text) : NULL;
    case FORM_PATH:
        return check_path(text, error) ? path_from(folder, text) : NULL;
    case FORM_GLOB:
        return parse_glob(text, folder, error);
    case FORM_LOCATION:
        return parse_location(text, folder, error);
    case FORM_INNER_PATH:
        return check_inner_path(text, error) ? path_tidy(text) : NULL;
    case FORM_ASSIGNMENT:
        return check_assignment(text, error) ? memory_string(text) : NULL;
    case FORM_VARIABLE:
        return check_variable(text, error) ? memory_string(text) : NULL;
    case FORM_CREDENTIAL:
        return secrets_parse_credential(text, folder, error);
    case FORM_CRON:
        return cron_parse(text, &(struct cron){0}, error) ? memory_string(text) : NULL;
    case FORM_ZONE:
        return zone_check(text, error) ? memory_string(text) : NULL;
    case FORM_ANY:
        break;
    }
    return memory_string(text);
}

static bool store_text(const struct setting *setting, char *parsed, void *field)
{
    if (!parsed)
        return false;
    char **slot = field;
    if (setting->type == SETTING_LIST) {
        struct config_strings *list = field;
        slot = APPEND(list->items, list->count);
    }
    free(*slot);
    *slot = parsed;
    return true;
}

bool value_parse(const struct setting *setting, const char *text, const char *folder, void *field,
                 struct error *error)
{
    if (setting->may_be_off && quantity_is_word(text, off_words)) {
        turn_off(setting, field);
        return true;
    }
    switch (setting->type) {
    case SETTING_COUNT:
        return parse_count(setting, text, field, error);
    case SETTING_DURATION:
        return parse_duration(setting, text, field, error);
    case SETTING_SIZE:
        return parse_size(setting, text, field, error);
    case SETTING_CPU:
        return quantity_cpu(text, field, error);
    case SETTING_RATE:
        return quantity_rate(text, field, error);
    case SETTING_FLAG:
        return parse_flag(text, field, error);
    case SETTING_SWITCH:
        if (!check_choice(setting, text, error))
            return false;
        *(bool *)field = strcmp(text, setting->choices[0]) != 0;
        return true;
    default:
        return store_text(setting, parse_text(setting, text, folder, error), field);
    }
}
