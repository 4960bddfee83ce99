#include "config/schedules.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

#define EXAMPLE "{ name = \"nightly\"; cron = \"30 2 * * *\"; }"

struct config_schedule *schedules_add(struct config_schedules *schedules)
{
    struct config_schedule *schedule = APPEND(schedules->items, schedules->count);
    group_init(&settings_schedule, schedule);
    return schedule;
}

static void read_one(const struct group_reader *reader, const config_setting_t *keys,
                     struct config_schedules *schedules)
{
    unsigned line = config_setting_source_line(keys);
    if (!config_setting_is_group(keys)) {
        mistakes_add(reader->mistakes, line, "a schedule must look like " EXAMPLE);
        return;
    }
    struct config_schedule *schedule = schedules_add(schedules);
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

bool schedules_read(const struct group_reader *reader, const config_setting_t *list,
                    struct config_schedules *schedules)
{
    size_t before = reader->mistakes->count;
    if (!config_setting_is_list(list) && !config_setting_is_array(list))
        return mistakes_add(reader->mistakes, config_setting_source_line(list),
                            "schedules: must look like ( " EXAMPLE " )");
    schedules_clear(schedules);
    for (int i = 0; i < config_setting_length(list); i++)
        read_one(reader, config_setting_get_elem(list, i), schedules);
    return reader->mistakes->count == before;
}

void schedules_own(struct config_schedules *schedules)
{
    struct config_schedules copy = {0};
    for (size_t i = 0; i < schedules->count; i++) {
        struct config_schedule *schedule = APPEND(copy.items, copy.count);
        *schedule = schedules->items[i];
        group_own(&settings_schedule, schedule);
    }
    *schedules = copy;
}

void schedules_clear(struct config_schedules *schedules)
{
    for (size_t i = 0; i < schedules->count; i++)
        group_clear(&settings_schedule, &schedules->items[i]);
    free(schedules->items);
    *schedules = (struct config_schedules){0};
}
