#include "host/jobs/backlog_history.h"

#include "common/clock.h"
#include "common/map.h"
#include "common/memory.h"
#include "common/timestamp.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PERIOD_MS 10000
#define LENGTH 360

struct backlog_history {
    struct map by_type;
    struct timer *sample;
};

/* A series holds the highest count seen in each period. Periods are numbered by the monotonic
 * clock. */
struct series {
    int64_t last;
    int counts[LENGTH]; /* oldest first, ending with period `last` */
};

static int64_t this_period(void)
{
    return clock_monotonic() / PERIOD_MS;
}

static void advance(struct series *series, int64_t period)
{
    size_t passed = (size_t)MIN(period - series->last, LENGTH), kept = LENGTH - passed;
    memmove(series->counts, series->counts + passed, kept * sizeof(int));
    memset(series->counts + kept, 0, passed * sizeof(int));
    series->last = period;
}

void backlog_history_note(struct host *host, json_t *counts)
{
    const char *type;
    json_t *count;
    json_object_foreach (counts, type, count) {
        int runnable = (int)json_integer_value(json_object_get(count, "runnable"));
        if (runnable == 0)
            continue;
        struct series *series = map_get(&host->backlog->by_type, type);
        if (!series) {
            series = memory_zeroed(sizeof(*series));
            map_put(&host->backlog->by_type, type, series);
        }
        advance(series, this_period());
        series->counts[LENGTH - 1] = MAX(series->counts[LENGTH - 1], runnable);
        backlog_history_watch(host);
    }
}

static void on_counted(struct store_op *op, void *context)
{
    backlog_history_note(context, op->counts.types);
}

static void sample(void *context)
{
    struct host *host = context;
    if (!host->done)
        store_client_submit(host, store_op_new(STORE_COUNTS), on_counted, host);
}

void backlog_history_watch(struct host *host)
{
    if (!timer_pending(host->backlog->sample))
        timer_set(host->backlog->sample, PERIOD_MS - clock_monotonic() % PERIOD_MS);
}

/* Returns the counts as an array, or NULL if they are all zero. */
static json_t *series_json(struct series *series, int64_t period)
{
    advance(series, period);
    json_t *counts = json_array();
    bool any = false;
    for (size_t i = 0; i < LENGTH; i++) {
        json_array_append_new(counts, json_integer(series->counts[i]));
        any |= series->counts[i] > 0;
    }
    if (!any)
        json_decref(counts);
    return any ? counts : NULL;
}

void backlog_history_request(struct call *call, const struct frame *request)
{
    (void)request;
    const struct config *config = call->host->config;
    struct map *by_type = &call->host->backlog->by_type;
    int64_t now = clock_monotonic();
    json_t *types = json_object();
    for (size_t i = 0; i < config->service_count; i++) {
        const char *type = config->services[i].address.type;
        struct series *series = map_get(by_type, type);
        if (!series || !access_may(config, call->caller, RIGHT_READ, type))
            continue;
        json_t *counts = series_json(series, now / PERIOD_MS);
        if (counts)
            json_object_set_new(types, type, counts);
        else
            free(map_remove(by_type, type));
    }
    call_reply_document(call, json_pack("{s:i,s:o,s:i,s:o}", "period", PERIOD_MS / 1000, "end",
                                        timestamp_json(clock_wall() - now % PERIOD_MS), "length",
                                        LENGTH, "types", types));
}

void backlog_history_open(struct host *host)
{
    host->backlog = memory_zeroed(sizeof(*host->backlog));
    host->backlog->sample = timer_new(host, sample, host);
    backlog_history_watch(host);
}

void backlog_history_close(struct host *host)
{
    timer_free(host->backlog->sample);
    map_clear(&host->backlog->by_type, free);
    free(host->backlog);
}
