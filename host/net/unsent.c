#include "host/net/unsent.h"

#include "host/base/timer.h"

#include <sys/param.h>

/* While others wait, a client that holds more than a trifle must move this much in each period. */
#define PERIOD_MS 10000
#define LEAST_MOVED_BYTES ((size_t)1 << 20)
#define TRIFLE_BYTES ((size_t)32 << 10)

size_t unsent_bytes(const struct unsent *unsent)
{
    return unsent->small.bytes + unsent->large.bytes;
}

static size_t held(const struct unsent *unsent)
{
    return unsent_bytes(unsent) + (unsent->reading->wanted ? 0 : unsent->reading->bytes);
}

static void on_check(void *context)
{
    struct unsent *unsent = context;
    if (held(unsent) <= TRIFLE_BYTES)
        return;
    bool slow = unsent->moved < LEAST_MOVED_BYTES;
    unsent->moved = 0;
    timer_set(unsent->check, PERIOD_MS);
    if (slow && budget_half_waits(unsent->small.share))
        unsent->too_slow(unsent->context);
}

/* The period begins afresh whenever the client comes to hold something after holding nothing. */
static void watch(struct unsent *unsent)
{
    if (held(unsent) <= TRIFLE_BYTES) {
        timer_free(unsent->check);
        unsent->check = NULL;
        return;
    }
    if (!unsent->check)
        unsent->check = timer_new(unsent->host, on_check, unsent);
    if (timer_pending(unsent->check))
        return;
    unsent->moved = 0;
    timer_set(unsent->check, PERIOD_MS);
}

void unsent_set(struct unsent *unsent, size_t bytes)
{
    size_t before = unsent_bytes(unsent), large = MIN(unsent->large.bytes, bytes);
    if (bytes > before + BUDGET_SMALL_BYTES)
        large += bytes - before;
    if (bytes < before)
        unsent->moved += before - bytes;
    budget_set(&unsent->large, large);
    budget_set(&unsent->small, bytes - large);
    watch(unsent);
}

void unsent_note_reading(struct unsent *unsent, size_t bytes)
{
    unsent->moved += bytes;
    watch(unsent);
}

void unsent_assign(struct unsent *unsent, struct budget_share *payer)
{
    budget_assign(&unsent->small, payer);
    budget_assign(&unsent->large, payer);
}

void unsent_begin(struct unsent *unsent, struct host *host, struct budget_share *payer,
                  const struct budget_hold *reading, void (*too_slow)(void *context), void *context)
{
    *unsent = (struct unsent){.host = host,
                              .small.piecemeal = true,
                              .reading = reading,
                              .too_slow = too_slow,
                              .context = context};
    unsent_assign(unsent, payer);
}

void unsent_end(struct unsent *unsent)
{
    budget_set(&unsent->small, 0);
    budget_set(&unsent->large, 0);
    timer_free(unsent->check);
}
