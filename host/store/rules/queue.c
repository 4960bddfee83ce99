#include "host/store/rules/queue.h"

#include "common/limits.h"
#include "common/memory.h"
#include "host/store/rules/caps.h"

#include <stdlib.h>

enum {
    RANKED_AT_ONCE = 1024,
};

_Static_assert(QUEUE_UNRANKED < -LIMIT_PRIORITY, "unranked timers come first");

enum lane queue_lane(const struct state *state)
{
    if (state->fence == 0)
        return LANE_NEW;
    return state->at.apart ? LANE_APART : LANE_BEGUN;
}

int64_t queue_rank(const struct state *state)
{
    return state->at.timed && state->priority ? QUEUE_UNRANKED : -state->priority;
}

struct queued *queue_front(struct transaction *tx, int64_t address, enum lane lane, bool with_new,
                           int64_t limit, size_t *count)
{
    struct queued *front = NULL;
    *count = 0;
    const struct value *row =
        sql_query(tx, SQL_RUNNABLE,
                  VALUES(sql_integer(tx->now.wall), sql_text(tx->machine), sql_integer(limit),
                         sql_integer(address), sql_integer(lane), sql_integer(with_new)));
    for (; row; row = sql_next(tx))
        *APPEND(front, *count) =
            (struct queued){row[0].integer, row[1].integer, (enum lane)row[3].integer};
    return front;
}

bool queue_rank_timers(struct transaction *tx, int64_t address, enum lane lane, bool with_new)
{
    size_t count;
    struct queued *front = queue_front(tx, address, lane, with_new, RANKED_AT_ONCE, &count);
    size_t ranked = 0;
    for (; ranked < count && front[ranked].rank == QUEUE_UNRANKED; ranked++)
        sql_run(tx, SQL_RANK, VALUES(sql_integer(front[ranked].row), sql_integer(tx->now.wall)));
    free(front);
    return ranked < RANKED_AT_ONCE;
}

static void announce_first(struct transaction *tx, int64_t address, enum lane lane, bool with_new)
{
    size_t count;
    struct queued *first = queue_front(tx, address, lane, with_new, 1, &count);
    struct state state;
    if (first && state_look(tx, first->row, &state)) {
        state_notice(tx, &state);
        state_clear(&state);
    }
    free(first);
}

void queue_announce(struct transaction *tx, int64_t address)
{
    struct room room = caps_room(tx, address);
    if (room.running == 0)
        return;
    size_t count;
    int64_t *addresses =
        sql_numbers(tx, SQL_ADDRESSES_OF_TYPE, VALUES(sql_integer(address)), &count);
    for (size_t i = 0; i < count; i++) {
        announce_first(tx, addresses[i], LANE_APART, false);
        announce_first(tx, addresses[i], LANE_BEGUN, caps_new_allowed(&room) > 0);
    }
    free(addresses);
}
