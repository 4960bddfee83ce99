#include "config/group.h"

#include "common/memory.h"
#include "common/text.h"
#include "config/types.h"
#include "config/value.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#define SCHEDULE_EXAMPLE "{ name = \"nightly\"; cron = \"30 2 * * *\"; }"

static void *field_of(const struct setting *setting, void *object)
{
    return (char *)object + setting->offset;
}

static void clear_list(struct config_strings *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct config_strings){0};
}

static struct config_strings copy_list(const struct config_strings *list)
{
    struct config_strings copy = {0};
    for (size_t i = 0; i < list->count; i++)
        *APPEND(copy.items, copy.count) = memory_string(list->items[i]);
    return copy;
}

void group_init(const struct settings *settings, void *object)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->rows[i];
        void *field = field_of(setting, object);
        struct error error;
        if (setting->type == SETTING_GROUP) {
            group_init(setting->members, field);
        } else if (setting->fallback) {
            bool valid = value_parse(setting, setting->fallback, "/", field, &error);
            assert(valid);
        }
    }
}

struct config_schedule *group_add_schedule(struct config_schedules *schedules)
{
    struct config_schedule *schedule = APPEND(schedules->items, schedules->count);
    group_init(&settings_schedule, schedule);
    return schedule;
}

static void own_schedules(struct config_schedules *schedules)
{
    struct config_schedules copy = {0};
    for (size_t i = 0; i < schedules->count; i++) {
        struct config_schedule *schedule = APPEND(copy.items, copy.count);
        *schedule = schedules->items[i];
        group_own(&settings_schedule, schedule);
    }
    *schedules = copy;
}

static void clear_schedules(struct config_schedules *schedules)
{
    for (size_t i = 0; i < schedules->count; i++)
        group_clear(&settings_schedule, &schedules->items[i]);
    free(schedules->items);
    *schedules = (struct config_schedules){0};
}

void group_own(const struct settings *settings, void *object)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->rows[i];
        void *field = field_of(setting, object);
        if (setting->type == SETTING_TEXT)
            *(char **)field = memory_string(*(char **)field);
        else if (setting->type == SETTING_LIST)
            *(struct config_strings *)field = copy_list(field);
        else if (setting->type == SETTING_GROUP)
            group_own(setting->members, field);
        else if (setting->type == SETTING_SCHEDULES)
            own_schedules(field);
    }
}

void group_clear(const struct settings *settings, void *object)
{
    for (size_t i = 0; i < settings->count; i++) {
        const struct setting *setting = &settings->rows[i];
        void *field = field_of(setting, object);
        if (setting->type == SETTING_TEXT)
            free(*(char **)field);
        else if (setting->type == SETTING_LIST)
            clear_list(field);
        else if (setting->type == SETTING_GROUP)
            group_clear(setting->members, field);
        else if (setting->type == SETTING_SCHEDULES)
            clear_schedules(field);
    }
}

/* What to ask for in a message. NULL for the types that are written as plain text. */
static const char *describe_wanted(enum setting_type type)
{
    switch (type) {
    case SETTING_COUNT:
        return "a whole number";
    case SETTING_DURATION:
        return "a duration, such as \"30s\"";
    case SETTING_SIZE:
        return "a size, such as \"512M\"";
    case SETTING_CPU:
        return "a share of a CPU, such as \"50%\"";
    case SETTING_RATE:
        return "a rate, such as \"10/s\"";
    case SETTING_FLAG:
        return "true or false";
    default:
        return NULL;
    }
}

/* A new string, or NULL if the value is not of a kind that the setting takes. */
static char *scalar_text(const struct setting *setting, const config_setting_t *value,
                         struct error *error)
{
    const char *wanted = describe_wanted(setting->type);
    int type = config_setting_type(value);
    bool numeric = wanted || setting->form == FORM_ACCOUNT;
    if (type == CONFIG_TYPE_STRING)
        return memory_string(config_setting_get_string(value));
    if (numeric && type == CONFIG_TYPE_FLOAT)
        return memory_format("%.15g", config_setting_get_float(value));
    if (numeric && config_setting_is_number(value))
        return memory_format("%lld", config_setting_get_int64(value));
    if (type == CONFIG_TYPE_BOOL && (setting->type == SETTING_FLAG || setting->may_be_off))
        return memory_string(config_setting_get_bool(value) ? "true" : "false");

    error_set(error, ERROR_INVALID, "must be %s", wanted ? wanted : "text in double quotes");
    return NULL;
}

static bool read_scalar(const struct group_reader *reader, const struct setting *setting,
                        const config_setting_t *value, void *field, struct error *error)
{
    char *text = scalar_text(setting, value, error);
    bool good = text && value_parse(setting, text, reader->folder, field, error);
    free(text);
    return good;
}

static bool read_list(const struct group_reader *reader, const struct setting *setting,
                      const config_setting_t *list, void *field)
{
    unsigned line = config_setting_source_line(list);
    if (!config_setting_is_list(list) && !config_setting_is_array(list))
        return mistakes_add(reader->mistakes, line, "%s: must be a list, such as [ \"a\", \"b\" ]",
                            setting->key);
    clear_list(field);
    bool good = true;
    for (int i = 0; i < config_setting_length(list); i++) {
        struct error error;
        if (!read_scalar(reader, setting, config_setting_get_elem(list, i), field, &error))
            good = mistakes_add(reader->mistakes, line, "%s, item %d: %s", setting->key, i + 1,
                                error.message);
    }
    return good;
}

static void read_schedule(const struct group_reader *reader, const config_setting_t *keys,
                          struct config_schedules *schedules)
{
    unsigned line = config_setting_source_line(keys);
    if (!config_setting_is_group(keys)) {
        mistakes_add(reader->mistakes, line, "a schedule must look like " SCHEDULE_EXAMPLE);
        return;
    }
    struct config_schedule *schedule = group_add_schedule(schedules);
    group_read(reader, &settings_schedule, keys, schedule);
    for (size_t i = 0; i < settings_schedule.count; i++) {
        const struct setting *setting = &settings_schedule.rows[i];
        if (setting->required && !config_setting_get_member(keys, setting->key))
            mistakes_add(reader->mistakes, line, "this schedule has no \"%s\"", setting->key);
    }
    for (const struct config_schedule *other = schedules->items; other < schedule; other++)
        if (schedule->name && other->name && strcmp(schedule->name, other->name) == 0) {
            mistakes_add(reader->mistakes, group_line(keys, "name"),
                         "name: this service already has a schedule \"%s\"", schedule->name);
            return;
        }
}

/* Replaces `schedules` by `list`. False if something was reported. */
static bool read_schedules(const struct group_reader *reader, const config_setting_t *list,
                           struct config_schedules *schedules)
{
    size_t before = reader->mistakes->count;
    if (!config_setting_is_list(list) && !config_setting_is_array(list))
        return mistakes_add(reader->mistakes, config_setting_source_line(list),
                            "schedules: must look like ( " SCHEDULE_EXAMPLE " )");
    clear_schedules(schedules);
    for (int i = 0; i < config_setting_length(list); i++)
        read_schedule(reader, config_setting_get_elem(list, i), schedules);
    return reader->mistakes->count == before;
}

bool group_read_value(const struct group_reader *reader, const struct setting *setting,
                      const config_setting_t *value, void *field)
{
    unsigned line = config_setting_source_line(value);
    struct error error;
    switch (setting->type) {
    case SETTING_SECTION:
        return true;
    case SETTING_LIST:
        return read_list(reader, setting, value, field);
    case SETTING_SCHEDULES:
        return read_schedules(reader, value, field);
    case SETTING_GROUP:
        if (!config_setting_is_group(value))
            return mistakes_add(reader->mistakes, line,
                                "%s: must be a group, such as { %s = ...; }", setting->key,
                                setting->members->rows[0].key);
        group_read(reader, setting->members, value, field);
        return true;
    default:
        return read_scalar(reader, setting, value, field, &error) ||
               mistakes_add(reader->mistakes, line, "%s: %s", setting->key, error.message);
    }
}

static void report_unknown(const struct group_reader *reader, const struct settings *settings,
                           const config_setting_t *value)
{
    const char *key = config_setting_name(value);
    unsigned line = config_setting_source_line(value);
    const char **keys = memory_zeroed(settings->count * sizeof(*keys));
    for (size_t i = 0; i < settings->count; i++)
        keys[i] = settings->rows[i].key;
    const char *nearest = text_nearest(key, keys, settings->count);
    free(keys);

    const struct settings *home = settings_find(&settings_daemon, key) ? &settings_daemon : NULL;
    if (settings_find(&settings_schedule, key))
        home = &settings_schedule;
    if (settings_find(&settings_service, key))
        home = &settings_service;
    if (nearest)
        mistakes_add(reader->mistakes, line, "unknown key \"%s\"; did you mean \"%s\"?", key,
                     nearest);
    else if (home)
        mistakes_add(reader->mistakes, line, "\"%s\" belongs %s", key, home->place);
    else
        mistakes_add(reader->mistakes, line, "unknown key \"%s\"", key);
}

unsigned group_line(const config_setting_t *group, const char *key)
{
    const config_setting_t *value = config_setting_get_member(group, key);
    return value ? config_setting_source_line(value) : 0;
}

void group_read(const struct group_reader *reader, const struct settings *settings,
                const config_setting_t *group, void *object)
{
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *value = config_setting_get_elem(group, i);
        const struct setting *setting = settings_find(settings, config_setting_name(value));
        if (setting)
            group_read_value(reader, setting, value, field_of(setting, object));
        else
            report_unknown(reader, settings, value);
    }
}
