#include "host/store/rules/notice.h"

#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/caps.h"
#include "host/store/rules/queue.h"

#include <stdlib.h>
#include <string.h>

static bool pinned_elsewhere(const struct transaction *tx, const struct placement *at)
{
    return at->machine && strcmp(at->machine, tx->machine) != 0;
}

static int64_t due_here(struct transaction *tx, const struct state *state)
{
    const struct placement *at = &state->at;
    if (at->due == NEVER || pinned_elsewhere(tx, at))
        return NEVER;
    if (at->timed && at->due > tx->now.wall)
        return at->due;
    struct room room = caps_room(tx, at->address);
    if (!caps_holding_back(&room, state_lane(state)))
        return at->timed ? at->due : 0;
    return state->fence == 0 ? room.rate_opens : NEVER;
}

void notice_add(struct transaction *tx, const struct state *state)
{
    const struct placement *at = &state->at;
    struct store_notice notice = {
        .row = state->row,
        .id = memory_string(state->id),
        .status = at->status,
        .locked = at->owner != 0,
        .due = due_here(tx, state),
        .apart = at->apart,
        .elsewhere = at->due != NEVER && pinned_elsewhere(tx, at),
        .warned = state->warning_count > 0,
        .folder = at->machine && state_finished(state),
    };
    if (notice.due != NEVER)
        notice.address = sql_address(tx, at->address);
    *APPEND(tx->op->notices, tx->op->notice_count) = notice;
}

static void announce_first(struct transaction *tx, int64_t address, enum lane lane, bool with_new)
{
    size_t count;
    struct queued *first = queue_front(tx, address, lane, with_new, 1, &count);
    struct state state;
    if (first && state_look(tx, first->row, &state)) {
        notice_add(tx, &state);
        state_clear(&state);
    }
    free(first);
}

void notice_room(struct transaction *tx, int64_t address)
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
