/* rouse dashboard: lends this user's access to status.sock to one browser, through a port on the
 * loopback. Every local user can reach that port, so it asks for a token of its own. */
#pragma once

#include "cli/base/invocation.h"

int dashboard_command(const struct invocation *invocation);
