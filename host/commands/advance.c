#include "host/commands/advance.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/field.h"
#include "common/memory.h"
#include "host/base/timer.h"
#include "host/commands/wait.h"
#include "host/jobs/added_schedules.h"
#include "host/jobs/schedule.h"
#include "host/jobs/test_clock.h"

#include <stdlib.h>
#include <sys/param.h>

#define PATIENCE_MS 30000
#define LONGEST_MS (INT64_C(100) * 366 * 24 * 60 * 60 * 1000)

struct advance {
    struct call *call; /* NULL unless an advance is under way */
    int64_t until;
    int64_t patience; /* the real time that the instances get to come to rest after each jump */
    struct timer *stuck;
};

static struct call *take_call(struct advance *advance)
{
    struct call *call = advance->call;
    advance->call = NULL;
    timer_set(advance->stuck, NEVER);
    return call;
}

static void on_abandoned(struct call *call)
{
    call_drop(take_call(call->host->advance));
}

static void on_stuck(void *context)
{
    struct advance *advance = context;
    char waited[DURATION_TEXT_SIZE], left[DURATION_TEXT_SIZE];
    struct error error;
    error_set(&error, ERROR_TIMEOUT,
              "the clock moves only while every instance waits, and after %s one is still running "
              "or has no worker; it had %s to go",
              duration_format(advance->patience, waited),
              duration_format(MAX(0, advance->until - test_clock_now()), left));
    call_fail(take_call(advance), &error);
}

static bool may_begin(const struct host *host, int64_t duration, struct error *error)
{
    if (!host->skip_time && !host->manual_clock)
        return error_set(error, ERROR_INVALID,
                         "this daemon keeps real time; for a test, start roused with "
                         "--manual-clock, or give the fixture its option of that name");
    if (duration < 0)
        return error_set(error, ERROR_INVALID, "advance needs a duration, which cannot be never");
    if (host->draining)
        return error_set(error, ERROR_CONFLICT,
                         "the clock cannot move during a drain; end that with `rouse drain --off`");
    return !host->advance->call ||
           error_set(error, ERROR_CONFLICT, "the clock is being advanced already");
}

void advance_request(struct call *call, const struct frame *request)
{
    struct advance *advance = call->host->advance;
    int64_t duration = -1, patience = PATIENCE_MS;
    struct error error;
    if (!field_integer(request->header, "duration", 0, LONGEST_MS, &duration, &error) ||
        !field_integer(request->header, "timeout", 1, LONGEST_MS, &patience, &error) ||
        !may_begin(call->host, duration, &error)) {
        call_fail(call, &error);
        return;
    }
    advance->call = call;
    advance->until = test_clock_now() + duration;
    advance->patience = patience;
    call->abandoned = on_abandoned;
    timer_set(advance->stuck, patience);
}

static bool go_on(struct host *host)
{
    struct advance *advance = host->advance;
    int64_t now = test_clock_now(), next = test_clock_horizon(host, true);
    int64_t of_config = schedule_next(host), of_added = added_schedules_next(host);
    next = MIN(next, MIN(of_config, of_added));
    if (next <= now)
        return false;
    if (now >= advance->until) {
        call_reply(take_call(advance), json_pack("{s:I}", "now", (json_int_t)now), NULL);
        return true;
    }
    test_clock_jump(host, MIN(next, advance->until));
    schedule_review(host);
    added_schedules_review(host);
    timer_set(advance->stuck, advance->patience);
    return true;
}

static bool skip(struct host *host)
{
    /* A test that has not yet called `rouse wait` may be about to send the message that a run
     * awaits, so that run's timeout must not be skipped to. */
    int64_t next = test_clock_horizon(host, wait_any(host));
    if (next == NEVER || next <= test_clock_now())
        return false;
    test_clock_jump(host, next);
    return true;
}

bool advance_review(struct host *host)
{
    return host->advance->call ? go_on(host) : host->skip_time && skip(host);
}

void advance_open(struct host *host)
{
    host->advance = memory_zeroed(sizeof(*host->advance));
    host->advance->stuck = timer_new(host, on_stuck, host->advance);
}

void advance_close(struct host *host)
{
    timer_free(host->advance->stuck);
    free(host->advance);
}
