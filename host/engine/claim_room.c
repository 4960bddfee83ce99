#include "host/engine/claim_room.h"

#include "common/clock.h"

#include <sys/param.h>

/* A claim gets this much unless it is known to need more. */
#define LEAST_BYTES ((size_t)256 << 10)
#define MOST_BYTES ((size_t)768 << 10)
#define SLOT_BYTES ((size_t)8 << 10)

void claim_room_begin(struct claim_room *room, struct host *host, const char *type,
                      void (*granted)(void *context), void *context)
{
    *room = (struct claim_room){.host = host, .granted = granted, .context = context};
    budget_assign(&room->hold, budget_of_service(host, type, BUDGET_KEPT));
}

bool claim_room_waits(const struct claim_room *room)
{
    return room->hold.wanted > 0;
}

bool claim_room_take(struct claim_room *room, int slots, struct budget_hold *claim)
{
    /* The front of the queue may have changed during a long wait, so it is looked at again. */
    if (claim_room_waits(room) &&
        clock_monotonic() - room->asked_at >= room->host->config->detection_period)
        claim_room_clear(room);
    if (claim_room_waits(room))
        return false;
    size_t usual = MIN(LEAST_BYTES + (size_t)slots * SLOT_BYTES, MOST_BYTES);
    if (!budget_ask(&room->hold, MAX(usual, room->needed), room->granted, room->context)) {
        room->asked_at = clock_monotonic();
        return false;
    }
    room->needed = 0;
    budget_move(claim, &room->hold);
    return true;
}

void claim_room_needed(struct claim_room *room, size_t bytes)
{
    room->needed = MAX(room->needed, bytes);
}

void claim_room_review(struct claim_room *room)
{
    if (!claim_room_waits(room))
        budget_set(&room->hold, 0);
}

void claim_room_clear(struct claim_room *room)
{
    room->needed = 0;
    budget_set(&room->hold, 0);
}
