/* Takes room in the memory budget for a pool's claims, before the store loads anything. */
#pragma once

#include "host/base/budget.h"

struct claim_room {
    struct host *host;
    void (*granted)(void *context);
    void *context;
    struct budget_hold hold;
    size_t needed;    /* by the instance at the front of the queue, if a claim had to leave it */
    int64_t asked_at; /* on the monotonic clock */
};

void claim_room_begin(struct claim_room *room, struct host *host, const char *type,
                      void (*granted)(void *context), void *context);

/* Moves the room for a claim of `slots` instances into `claim`. If it returns false, `granted` is
 * called once there is room. */
bool claim_room_take(struct claim_room *room, int slots, struct budget_hold *claim);

/* A claim has left an instance that needs `bytes`. */
void claim_room_needed(struct claim_room *room, size_t bytes);

bool claim_room_waits(const struct claim_room *room);

/* Gives back room that was granted and not taken. Call it after each dispatch. */
void claim_room_review(struct claim_room *room);

/* Gives up the pool's room, and its wait for any. */
void claim_room_clear(struct claim_room *room);
