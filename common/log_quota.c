#include "common/log_quota.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#define TELL_PERIOD_MS 1000

struct log_quota {
    char *type;
    int64_t ends, used, dropped;
    int64_t tell_at; /* when to log `dropped`, if there are any */
    int lines;
    bool warned;
    LIST_ENTRY(log_quota) in_all;
};

/* A process has one log, so this is global. It has only the services that have logged lately. */
static LIST_HEAD(, log_quota) quotas;

struct log_quota *log_quota_of(const char *type, int lines, int64_t interval, int64_t now)
{
    if (lines == 0)
        return NULL;
    log_quota_review(now);
    struct log_quota *quota = LIST_FIRST(&quotas);
    while (quota && strcmp(quota->type, type) != 0)
        quota = LIST_NEXT(quota, in_all);
    if (!quota) {
        quota = memory_zeroed(sizeof(*quota));
        *quota = (struct log_quota){.type = memory_string(type), .ends = NEVER};
        LIST_INSERT_HEAD(&quotas, quota, in_all);
    }
    /* A reload may have changed the rate. */
    quota->lines = lines;
    quota->ends = MIN(quota->ends, clock_after(now, interval));
    return quota;
}

bool log_quota_take(struct log_quota *quota, size_t size)
{
    if (!quota)
        return true;
    if (quota->used < quota->lines) {
        quota->used += MAX(1, (int64_t)howmany(size, LOG_QUOTA_LINE_BYTES));
        return true;
    }
    if (quota->dropped++ == 0)
        quota->tell_at = MIN(quota->ends, clock_monotonic() + TELL_PERIOD_MS);
    if (!quota->warned)
        log_warning("%s: it logs more than its log_rate, so its lines are dropped for a while",
                    quota->type);
    quota->warned = true;
    return false;
}

int64_t log_quota_review(int64_t now)
{
    int64_t due = NEVER;
    for (struct log_quota *quota = LIST_FIRST(&quotas), *next; quota; quota = next) {
        next = LIST_NEXT(quota, in_all);
        if (quota->dropped > 0 && now >= MIN(quota->tell_at, quota->ends)) {
            log_warning("%s: dropped %" PRId64 " line%s past its log_rate", quota->type,
                        quota->dropped, quota->dropped == 1 ? "" : "s");
            quota->dropped = 0;
        }
        if (quota->dropped > 0)
            due = MIN(due, quota->tell_at);
        if (now < quota->ends)
            continue;
        LIST_REMOVE(quota, in_all);
        free(quota->type);
        free(quota);
    }
    return due;
}
