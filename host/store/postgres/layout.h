/* Tells a Rouse store's schema from any other, and brings it up to this version. */
#pragma once

#include "host/store/postgres/transaction.h"

/* Creates or migrates in one transaction, so that daemons that start together do it once. A schema
 * that must not be used is ERROR_INVALID. After a failure, close the session. */
bool layout_provide(struct server *server);
