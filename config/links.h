/* The symbolic links on the way to a service's program, such as a `current` that deploys switch. */
#pragma once

#include "config/types.h"

/* For a service that has just been read: notes how its links stand, and under `pin_release` makes
 * its address name the release that they lead to. Fails if that is outside the site. */
bool links_read(const struct config *config, struct config_service *service, struct error *error);

/* Sets `address` to a copy of the one that an instance gets now. Under `pin_release` the links are
 * followed again, and if this process cannot do that, the release of the last reload is taken.
 * Fails if there is no release inside the site, and `address` is then the configured one. */
bool links_address(const struct config_service *service, struct address *address,
                   struct error *error);
