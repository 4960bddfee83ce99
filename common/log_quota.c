#include "common/log_quota.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define TELL_PERIOD_MS 1000

struct log_quota {
    char *type;
    int64_t ends, used, dropped;
    int64_t tell_at; /* when to log `dropped`, if there are any */
    int lines;
    bool warned;
    struct log_quota *next;
};

/* A process has one log, so this is global. It has only the services that have logged lately. */
static struct log_quota *quotas;

struct log_quota *log_quota_of(const char *type, int lines, int64_t interval, int64_t now)
{
    if (lines == 0)
        return NULL;
    log_quota_review(now);
    struct log_quota *quota = quotas;
    while (quota && strcmp(quota->type, type) != 0)
        quota = quota->next;
    if (!quota) {
        quota = memory_zeroed(sizeof(*quota));
        *quota = (struct log_quota){.type = memory_string(type), .ends = NEVER, .next = quotas};
        quotas = quota;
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
    for (struct log_quota **link = &quotas, *quota; (quota = *link);) {
        if (quota->dropped > 0 && now >= MIN(quota->tell_at, quota->ends)) {
            log_warning("%s: dropped %" PRId64 " line%s past its log_rate", quota->type,
                        quota->dropped, quota->dropped == 1 ? "" : "s");
            quota->dropped = 0;
        }
        if (quota->dropped > 0)
            due = MIN(due, quota->tell_at);
        if (now < quota->ends) {
            link = &quota->next;
            continue;
        }
        *link = quota->next;
        free(quota->type);
        free(quota);
    }
    return due;
}
