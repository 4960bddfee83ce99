/* Makes the folders that other users need and that only the activator may make: the store's folder,
 * and a folder for each type, which holds the folders of that type's instances. */
#pragma once

#include "config/config.h"

/* If the daemon is root and the store's folder is missing, makes it and gives it to the host's
 * user. */
bool folders_provide_state(const struct config *config, struct error *error);

/* The service's $ROUSE_FOLDERS, as a new string. */
char *folders_path(const struct config *config, const struct config_service *service);

/* Opens that folder without following a link that the host could have left. -1 with errno set. */
int folders_open(const struct config *config, const struct config_service *service);

/* Makes that folder and gives it to the service's user. A failure is only logged, because most
 * workflows never ask for a folder. */
void folders_provide(const struct config *config, const struct config_service *service);
