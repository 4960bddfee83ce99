/* The symbolic links on the way to a service's program, such as a `current` that deploys switch. */
#pragma once

#include "config/types.h"

/* For a service that has just been read: notes how its links stand, and under `pin_release` makes
 * its address name the release that they lead to. Fails if that is outside the site. */
bool links_read(const struct config *config, struct config_service *service, struct error *error);

/* The folder of `site` that `application` leads to, as a new string. The error is ERROR_NOT_FOUND
 * if it cannot be followed. */
char *links_follow(const char *site, const char *application, struct error *error);
