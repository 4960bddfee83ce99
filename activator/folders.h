/* The folders that other users need and only the activator can make: the store's, and beside the
 * store one for each type, which holds its instances' own. */
#pragma once

#include "config/config.h"

/* For a daemon that is root: makes the store's folder if it is missing, as the host's. */
bool folders_provide_state(const struct config *config, struct error *error);

/* The service's $ROUSE_FOLDERS, as a new string. */
char *folders_path(const struct config *config, const struct config_service *service);

/* Opens that folder without following a link that the host could have left. -1 with errno set. */
int folders_open(const struct config *config, const struct config_service *service);

/* The path, after making it the service's user's. A failure is only logged, because most workflows
 * never ask for a folder. */
char *folders_provide(const struct config *config, const struct config_service *service);
