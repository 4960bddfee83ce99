#include "config/group.h"

#include "common/memory.h"
#include "common/text.h"
#include "config/types.h"
#include "config/value.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* The field of any SETTING_ITEMS. */
struct __attribute__((may_alias)) item_list {
    void *items;
    size_t count;
};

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

void *group_item(const struct settings *members, const void *field, size_t index)
{
    const struct item_list *list = field;
    return index < list->count ? (char *)list->items + index * members->item_size : NULL;
}

static void *append_item(const struct settings *members, struct item_list *list)
{
    list->items = memory_extend(list->items, list->count, members->item_size);
    return (char *)list->items + list->count++ * members->item_size;
}

void *group_add_item(const struct settings *members, void *field)
{
    void *item = append_item(members, field);
    group_init(members, item);
    return item;
}

static void own_items(const struct settings *members, struct item_list *list)
{
    struct item_list copy = {0};
    for (const void *item; (item = group_item(members, list, copy.count));)
        group_own(members, memcpy(append_item(members, &copy), item, members->item_size));
    *list = copy;
}

static void clear_items(const struct settings *members, struct item_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        group_clear(members, group_item(members, list, i));
    free(list->items);
    *list = (struct item_list){0};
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
        else if (setting->type == SETTING_ITEMS)
            own_items(setting->members, field);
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
        else if (setting->type == SETTING_ITEMS)
            clear_items(setting->members, field);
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

static void read_item(const struct group_reader *reader, const struct settings *members,
                      const config_setting_t *keys, struct item_list *list)
{
    unsigned line = config_setting_source_line(keys);
    if (!config_setting_is_group(keys)) {
        mistakes_add(reader->mistakes, line, "a %s must look like %s", members->noun,
                     members->example);
        return;
    }
    void *item = group_add_item(members, list);
    group_read(reader, members, keys, item);
    for (size_t i = 0; i < members->count; i++) {
        const struct setting *setting = &members->rows[i];
        if (setting->required && !config_setting_get_member(keys, setting->key))
            mistakes_add(reader->mistakes, line, "this %s has no \"%s\"", members->noun,
                         setting->key);
    }
    const struct setting *first = &members->rows[0];
    const char *name = *(char **)field_of(first, item);
    for (size_t i = 0; name && i + 1 < list->count; i++) {
        const char *other = *(char **)field_of(first, group_item(members, list, i));
        if (other && strcmp(name, other) == 0) {
            mistakes_add(reader->mistakes, group_line(keys, first->key),
                         "%s: this service already has a %s \"%s\"", first->key, members->noun,
                         name);
            return;
        }
    }
}

/* Replaces the items in `field` by `list`. False if something was reported. */
static bool read_items(const struct group_reader *reader, const struct setting *setting,
                       const config_setting_t *list, void *field)
{
    size_t before = reader->mistakes->count;
    if (!config_setting_is_list(list) && !config_setting_is_array(list))
        return mistakes_add(reader->mistakes, config_setting_source_line(list),
                            "%s: must look like ( %s )", setting->key, setting->members->example);
    clear_items(setting->members, field);
    for (int i = 0; i < config_setting_length(list); i++)
        read_item(reader, setting->members, config_setting_get_elem(list, i), field);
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
    case SETTING_ITEMS:
        return read_items(reader, setting, value, field);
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
    for (size_t i = 0; i < settings_service.count; i++) {
        const struct setting *list = &settings_service.rows[i];
        if (!home && list->type == SETTING_ITEMS && settings_find(list->members, key))
            home = list->members;
    }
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
