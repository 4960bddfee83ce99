/* Puts a config into use: the first, and each that a reload brings. */
#pragma once

#include "activator/context.h"

/* Takes a reference of its own. */
void reconfigure_adopt(struct activator *activator, const struct config *config);

/* Reads the files again. Returns their mistakes as a new string, with nothing changed; or NULL. */
char *reconfigure_reload(struct activator *activator);

/* Tells the host of the limits that cannot be applied. */
void reconfigure_send_notes(struct activator *activator);
