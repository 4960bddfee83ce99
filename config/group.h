/* Fills in, copies and frees a struct that a table of settings describes. A service's list of
 * schedules is handled here too, because each schedule is such a struct inside another. */
#pragma once

#include "config/mistakes.h"
#include "config/settings.h"
#include "config/types.h"

#include <libconfig.h>

struct group_reader {
    const char *folder; /* where relative paths start */
    struct mistakes *mistakes;
};

/* Gives a zeroed struct the table's defaults. */
void group_init(const struct settings *settings, void *object);

/* `field` is that of a SETTING_ITEMS. The first adds an item that has the defaults. The second
 * returns NULL past the last item. */
void *group_add_item(const struct settings *members, void *field);
void *group_item(const struct settings *members, const void *field, size_t index);

/* Sets what `group` has a good value for, and reports the rest. */
void group_read(const struct group_reader *reader, const struct settings *settings,
                const config_setting_t *group, void *object);

/* The same for a single value. False if it was reported. */
bool group_read_value(const struct group_reader *reader, const struct setting *setting,
                      const config_setting_t *value, void *field);

/* The line on which `group` sets `key`, or 0 if it does not. */
unsigned group_line(const config_setting_t *group, const char *key);

/* Turns a struct that was copied by assignment into one that owns its strings. */
void group_own(const struct settings *settings, void *object);
void group_clear(const struct settings *settings, void *object);
