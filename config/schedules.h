/* A service's list of schedules, each a struct that a table of settings describes. */
#pragma once

#include "config/config.h"
#include "config/group.h"

/* Adds one with the defaults. */
struct config_schedule *schedules_add(struct config_schedules *schedules);

/* Replaces `schedules` by `list`. False if something was reported. */
bool schedules_read(const struct group_reader *reader, const config_setting_t *list,
                    struct config_schedules *schedules);

/* As group_own() and group_clear(). */
void schedules_own(struct config_schedules *schedules);
void schedules_clear(struct config_schedules *schedules);
