/* Gives up the activator's privileges, in a process that it has just forked. */
#pragma once

#include "config/config.h"

/* Returns false, with errno set, if the change is not permitted. It makes only system calls, so it
 * is safe after a fork. Changing identity clears PR_SET_PDEATHSIG, so set that afterwards. */
bool identity_assume(const struct config_identity *identity);

/* The same, for a process that will open the store. It also gets the user's HOME. */
bool identity_become_host(const struct config_identity *identity);
