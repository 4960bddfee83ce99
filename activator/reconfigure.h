/* Puts a config into use: the first, and each that a reload brings. */
#pragma once

#include "activator/context.h"

/* Takes a reference of its own. */
void reconfigure_adopt(struct activator *activator, const struct config *config);

/* Reads the config's files again and adopts them, returning NULL. If they have mistakes, it changes
 * nothing and returns those as a new string. */
char *reconfigure_reload(struct activator *activator);

/* Tells the host of the limits that cannot be applied. */
void reconfigure_send_notes(struct activator *activator);
