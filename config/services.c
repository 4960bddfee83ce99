#include "config/services.h"

#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct reading {
    const struct group_reader *reader;
    struct config *config;
    const config_setting_t *default_keys; /* or NULL */
    struct config_service defaults;
    struct map sites; /* a set of names */
};

/* The section under `key` if it is there and of the right type. */
static const config_setting_t *section(const struct reading *reading, const config_setting_t *root,
                                       const char *key, int type, const char *example)
{
    const config_setting_t *value = config_setting_get_member(root, key);
    if (!value || config_setting_type(value) == type)
        return value;
    if (!config_setting_is_aggregate(value) || config_setting_length(value) > 0)
        mistakes_add(reading->reader->mistakes, config_setting_source_line(value),
                     "%s: must look like %s", key, example);
    return NULL;
}

static struct config_site *add_site(struct reading *reading, const char *name)
{
    struct config_site *site = APPEND(reading->config->sites, reading->config->site_count);
    site->name = memory_string(name);
    map_put(&reading->sites, name, site->name);
    return site;
}

static void read_sites(struct reading *reading, const config_setting_t *sites)
{
    for (int i = 0; sites && i < config_setting_length(sites); i++) {
        const config_setting_t *value = config_setting_get_elem(sites, i);
        struct config_site *site = add_site(reading, config_setting_name(value));
        struct setting root = {site->name, .type = SETTING_TEXT, .form = FORM_PATH};
        group_read_value(reading->reader, &root, value, &site->root);
    }
    if (!map_get(&reading->sites, reading->defaults.address.site))
        add_site(reading, reading->defaults.address.site)->root =
            memory_string(reading->reader->folder);
}

static void check_site(const struct reading *reading, const config_setting_t *keys)
{
    const config_setting_t *value = config_setting_get_member(keys, "site");
    const char *name = value ? config_setting_get_string(value) : NULL;
    if (!name || map_get(&reading->sites, name))
        return;
    const struct config *config = reading->config;
    const char **names = memory_zeroed(config->site_count * sizeof(*names));
    for (size_t i = 0; i < config->site_count; i++)
        names[i] = config->sites[i].name;
    const char *nearest = text_nearest(name, names, config->site_count);
    free(names);

    unsigned line = config_setting_source_line(value);
    if (nearest)
        mistakes_add(reading->reader->mistakes, line,
                     "site: \"%s\" is not in sites; did you mean \"%s\"?", name, nearest);
    else
        mistakes_add(reading->reader->mistakes, line, "site: \"%s\" is not in sites", name);
}

static void read_defaults(struct reading *reading)
{
    const config_setting_t *keys = reading->default_keys;
    group_read(reading->reader, &settings_service, keys, &reading->defaults);
    check_site(reading, keys);
    const config_setting_t *type = config_setting_get_member(keys, "type");
    if (type)
        mistakes_add(reading->reader->mistakes, config_setting_source_line(type),
                     "type: cannot be a default; each service has its own");
}

static void check_required(const struct reading *reading, const config_setting_t *keys)
{
    for (size_t i = 0; i < settings_service.count; i++) {
        const struct setting *setting = &settings_service.rows[i];
        if (setting->required && !config_setting_get_member(keys, setting->key) &&
            !(reading->default_keys &&
              config_setting_get_member(reading->default_keys, setting->key)))
            mistakes_add(reading->reader->mistakes, config_setting_source_line(keys),
                         "this service has no \"%s\"", setting->key);
    }
}

static void index_service(const struct reading *reading, const config_setting_t *keys,
                          struct config_service *service)
{
    const config_setting_t *value = config_setting_get_member(keys, "type");
    const char *type = service->address.type;
    if (!value || !type)
        return;
    unsigned line = config_setting_source_line(value);
    if (strcmp(type, "*") == 0)
        mistakes_add(reading->reader->mistakes, line, "type: \"*\" is kept for the generic host");
    else if (map_put(&reading->config->by_type, type, service))
        mistakes_add(reading->reader->mistakes, line, "type: \"%s\" is already declared", type);
}

static void read_service(const struct reading *reading, const config_setting_t *keys)
{
    if (!config_setting_is_group(keys)) {
        mistakes_add(reading->reader->mistakes, config_setting_source_line(keys),
                     "a service must look like { type = \"NAME\"; service = \"FILE\"; }");
        return;
    }
    struct config_service *service = &reading->config->services[reading->config->service_count++];
    *service = reading->defaults;
    group_own(&settings_service, service);
    group_read(reading->reader, &settings_service, keys, service);
    check_required(reading, keys);
    check_site(reading, keys);
    index_service(reading, keys, service);
}

void services_read(const struct group_reader *reader, const config_setting_t *root,
                   struct config *config)
{
    struct reading reading = {.reader = reader, .config = config};
    group_init(&settings_service, &reading.defaults);
    read_sites(&reading,
               section(&reading, root, "sites", CONFIG_TYPE_GROUP, "{ NAME = \"FOLDER\"; }"));

    reading.default_keys =
        section(&reading, root, "defaults", CONFIG_TYPE_GROUP, "{ KEY = VALUE; }");
    if (reading.default_keys)
        read_defaults(&reading);

    const config_setting_t *list = section(&reading, root, "services", CONFIG_TYPE_LIST,
                                           "( { type = \"NAME\"; service = \"FILE\"; } )");
    int count = list ? config_setting_length(list) : 0;
    config->services = memory_zeroed((size_t)count * sizeof(*config->services));
    for (int i = 0; i < count; i++)
        read_service(&reading, config_setting_get_elem(list, i));

    group_clear(&settings_service, &reading.defaults);
    map_clear(&reading.sites, NULL);
}
