/* The caps of a type and its pause, over all machines. Functions name the type by any of its
 * addresses. */
#pragma once

#include "host/store/rules/state.h"

#define CAPS_UNLIMITED INT64_MAX

/* How many more instances each cap allows now. A paused type has no room to run. */
struct room {
    bool capped, paused;
    int64_t running, instances, rate;
    int64_t rate_opens;           /* when `rate` is 0, the time at which it rises; else NEVER */
    int64_t rate_interval, begun; /* for caps_begin() */
};

/* Replaces the caps of these types, as STORE_REGISTER_HOST describes. */
void caps_replace(struct transaction *tx, const struct store_caps *caps, size_t count);

/* Forgets what this transaction has read of caps and pauses, after it has changed them. */
void caps_changed(struct transaction *tx);

/* Whether the last transaction failed only for the lock of a type's caps. If so it need not be
 * repeated alone, because the next ones take those locks in a way that cannot collide. */
bool caps_collided(struct transaction *tx);
void caps_batch_ended(struct transaction *tx);

bool caps_paused(struct transaction *tx, int64_t address);

struct room caps_room(struct transaction *tx, int64_t address);

/* Returns how many instances that have not begun may be locked now. */
int64_t caps_new_allowed(const struct room *room);

/* The name of a cap that lets nothing in `lane` be claimed, or NULL. */
const char *caps_holding_back(const struct room *room, enum lane lane);

/* Whether the type has max_running. */
bool caps_limit_running(struct transaction *tx, int64_t address);

/* Whether the type has max_instances or a rate. */
bool caps_limit_new(struct transaction *tx, int64_t address);

/* Counts instances that were locked for the first time since `room` was read. */
void caps_begin(struct transaction *tx, int64_t address, const struct room *room, int64_t count);

/* Counts an instance that was unlocked, or has ended after it began. Returns true if that made
 * room. */
bool caps_release(struct transaction *tx, int64_t address, bool unlocked, bool ended);

/* Counts a finished instance as unfinished again. */
void caps_revive(struct transaction *tx, int64_t address);
