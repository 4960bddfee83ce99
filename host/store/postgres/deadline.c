#include "host/store/postgres/deadline.h"

#include "common/clock.h"

#include <poll.h>

/* TLS may hold bytes that it has already taken from the socket, where poll() cannot see them. So
 * libpq is asked to read at least this often. */
enum {
    LOOK_MS = 20,
};

/* It reads even while it waits to write, or both ends could be stuck with full buffers. */
static enum waited step(PGconn *connection, short events, int64_t patience, int64_t *heard)
{
    struct pollfd source = {pq.socket(connection), events};
    int64_t before = clock_monotonic();
    if (poll(&source, 1, LOOK_MS) > 0)
        *heard = clock_monotonic();
    else if (before - *heard >= patience)
        return WAITED_TOO_LONG;
    return pq.consumeInput(connection) ? WAITED_READY : WAITED_LOST;
}

enum waited deadline_flush(PGconn *connection, int64_t patience)
{
    enum waited waited = WAITED_READY;
    int64_t heard = clock_monotonic();
    for (int left; waited == WAITED_READY && (left = pq.flush(connection)) != 0;)
        waited = left < 0 ? WAITED_LOST : step(connection, POLLIN | POLLOUT, patience, &heard);
    return waited;
}

enum waited deadline_await_result(PGconn *connection, int64_t patience)
{
    enum waited waited = WAITED_READY;
    int64_t heard = clock_monotonic();
    while (waited == WAITED_READY && pq.isBusy(connection))
        waited = step(connection, POLLIN, patience, &heard);
    return waited;
}
