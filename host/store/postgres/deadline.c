#include "host/store/postgres/deadline.h"

#include "common/clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>

/* TLS may hold bytes that it has already taken from the socket, where poll() cannot see them. So
 * libpq is asked to read at least this often. */
enum {
    LOOK_MS = 20,
};

static const struct timeval longest_send = {.tv_usec = 100000}, longest_receive = {.tv_usec = 1};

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

/* After each partial send, libpq moves all that is left to the front of its buffer, which makes the
 * cost of a payload grow with the square of its size. So this lets the socket block for as long as
 * the server keeps reading. libpq also reads after a partial send, and that must not block. */
static int flush_at_length(PGconn *connection)
{
    int fd = pq.socket(connection), flags = fcntl(fd, F_GETFL);
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &longest_send, sizeof longest_send) == 0 &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &longest_receive, sizeof longest_receive) == 0)
        fcntl(fd, F_SETFL, flags & ~O_NONBLOCK);
    int left = pq.flush(connection);
    if (pq.socket(connection) == fd)
        fcntl(fd, F_SETFL, flags);
    return left;
}

enum waited deadline_flush(PGconn *connection, int64_t patience)
{
    int64_t heard = clock_monotonic();
    int left = pq.flush(connection);
    while (left > 0) {
        int64_t heard_before = heard;
        enum waited waited = step(connection, POLLIN | POLLOUT, patience, &heard);
        if (waited != WAITED_READY)
            return waited;
        if (heard == heard_before) {
            left = pq.flush(connection);
        } else {
            left = flush_at_length(connection);
            heard = clock_monotonic();
        }
    }
    return left == 0 ? WAITED_READY : WAITED_LOST;
}

enum waited deadline_await_result(PGconn *connection, int64_t patience)
{
    enum waited waited = WAITED_READY;
    int64_t heard = clock_monotonic();
    while (waited == WAITED_READY && pq.isBusy(connection))
        waited = step(connection, POLLIN, patience, &heard);
    return waited;
}
