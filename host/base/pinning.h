/* Finds the release that a new instance is pinned to. */
#pragma once

#include "config/types.h"

/* Sets `address` to a copy of the one that an instance gets now. Under `pin_release` the links are
 * followed again. If this process may not do that, or the site is slow, the release of the last
 * reload is taken. Fails if there is no release inside the site, and `address` is then the
 * configured one. */
bool pinning_address(const struct config_service *service, struct address *address,
                     struct error *error);
