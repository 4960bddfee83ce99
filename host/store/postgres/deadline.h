/* The only places that wait for an open connection, which must be in libpq's non-blocking mode.
 * Each gives up once no byte has gone either way for `patience` ms, so a large transfer may take as
 * long as it needs. */
#pragma once

#include "host/store/postgres/libpq.h"

#include <stdint.h>

enum waited {
    WAITED_READY,
    WAITED_LOST,
    WAITED_TOO_LONG,
};

/* Waits until all that was queued has been sent. */
enum waited deadline_flush(PGconn *connection, int64_t patience);

/* Waits until PQgetResult() would not block. Call deadline_flush() first. */
enum waited deadline_await_result(PGconn *connection, int64_t patience);
