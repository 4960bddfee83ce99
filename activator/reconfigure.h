/* Puts a config into use: the first, and each that a reload brings. */
#pragma once

#include "activator/context.h"

/* Takes a reference of its own. */
void reconfigure_adopt(struct activator *activator, const struct config *config);

/* Has the config's files read again, and adopted unless they have mistakes. All who ask during one
 * reading share the next. The host gets a `reloaded` for each time that it has asked. */
void reconfigure_ask(struct activator *activator, bool by_host);

/* Moves a reload on. Returns when to call again. */
int64_t reconfigure_review(struct activator *activator, int64_t now);

/* The next host must not get the answers that were owed to the last. */
void reconfigure_forget_host(struct activator *activator);

/* Tells the host of the limits that cannot be applied. */
void reconfigure_send_notes(struct activator *activator);
