/* The files of services_dir: which there are, and what they may hold. */
#pragma once

#include "config/group.h"
#include "config/types.h"

/* Adds the paths of the folder's *.conf files in byte order, without hidden files, what editors and
 * package managers leave behind, and the main config. False, with errno, if it cannot be read. */
bool dropins_list(const struct config *config, struct config_strings *paths);

/* Reports top-level keys other than services and sites. */
void dropins_check_keys(const config_setting_t *root, struct mistakes *mistakes);
