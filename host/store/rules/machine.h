/* The list of daemons that share the store. Safety does not depend on it, but on owners' leases. */
#pragma once

#include "host/store/rules/sql.h"

/* Whether a daemon with another machine name is up. */
bool machine_has_peers(struct transaction *tx);

/* The `others` of STORE_HEARTBEAT. */
json_t *machine_others(struct transaction *tx);
