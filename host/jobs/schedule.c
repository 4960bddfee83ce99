#include "host/jobs/schedule.h"

#include "common/clock.h"
#include "common/cron.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MISSED_AFTER_MS 60000
#define RETRY_MS 1000

struct entry {
    const struct config_service *service;
    const struct config_schedule *keys;
    struct cron cron;
    int64_t through; /* every time up to this one has been dealt with */
    int64_t next;
};

/* The entries are rebuilt, and their config released, only while no store operation refers to
 * them. */
struct schedules {
    struct config *config;
    struct entry *entries;
    size_t count;
    struct timer *timer;
    size_t pending;
    bool declared; /* the store knows the present config's schedules, and `through` is read */
    bool troubled; /* an operation of this round has failed */
};

static void set_through(struct entry *entry, int64_t through)
{
    entry->through = through;
    entry->next = cron_next(&entry->cron, entry->keys->timezone, through);
}

static void end_operation(struct host *host, const struct store_op *op)
{
    struct schedules *schedules = host->schedules;
    schedules->troubled |= op->error.code != ERROR_NONE;
    if (--schedules->pending > 0)
        return;
    if (schedules->troubled)
        timer_set(schedules->timer, RETRY_MS);
    else
        schedule_review(host);
    schedules->troubled = false;
}

static void on_declared(struct store_op *op, void *context)
{
    struct host *host = context;
    struct schedules *schedules = host->schedules;
    schedules->declared = op->error.code == ERROR_NONE;
    for (size_t i = 0; schedules->declared && i < schedules->count; i++)
        set_through(&schedules->entries[i], op->declare.schedules[i].through);
    end_operation(host, op);
}

static void forget_entries(struct schedules *schedules)
{
    free(schedules->entries);
    schedules->entries = NULL;
    schedules->count = 0;
    config_free(schedules->config);
}

static void declare(struct host *host)
{
    struct schedules *schedules = host->schedules;
    forget_entries(schedules);
    const struct config *config = schedules->config = config_ref(host->config);
    struct store_op *op = store_op_new(STORE_DECLARE);
    for (size_t i = 0; i < config->service_count; i++) {
        const struct config_service *service = &config->services[i];
        for (size_t j = 0; j < service->schedules.count; j++) {
            const struct config_schedule *keys = &service->schedules.items[j];
            struct entry *entry = APPEND(schedules->entries, schedules->count);
            *entry = (struct entry){.service = service, .keys = keys};
            cron_parse(keys->cron, &entry->cron, &(struct error){0});
            *APPEND(op->declare.schedules, op->declare.count) = (struct store_schedule){
                .type = memory_string(service->address.type),
                .name = memory_string(keys->name),
                .rule = memory_format("%s %s", keys->timezone ?: "local", keys->cron),
            };
        }
    }
    schedules->pending++;
    store_client_submit(host, op, on_declared, host);
}

static struct entry *entry_of(const struct schedules *schedules, const struct store_fire *fire)
{
    struct entry *entry = schedules->entries;
    while (strcmp(entry->keys->name, fire->name) != 0 ||
           strcmp(entry->service->address.type, fire->address.type) != 0)
        entry++;
    return entry;
}

static void on_fired(struct store_op *op, void *context)
{
    struct host *host = context;
    const struct store_fire *fire = &op->fire;
    if (op->error.code == ERROR_NONE)
        set_through(entry_of(host->schedules, fire), fire->through);
    if (op->error.code == ERROR_NOT_FOUND)
        host->schedules->declared = false;
    for (size_t i = 0; i < json_array_size(fire->skips); i++)
        log_warning("%s: %s", fire->address.type,
                    json_string_value(json_array_get(fire->skips, i)));
    if (fire->started)
        log_info("%s: schedule \"%s\" started %s", fire->address.type, fire->name, fire->started);
    end_operation(host, op);
}

/* If several of a schedule's times have passed, only the latest can start an instance. The others
 * are reported as missed. */
static void fire(struct host *host, const struct entry *entry, int64_t now)
{
    const struct config_schedule *keys = entry->keys;
    int64_t latest = cron_latest(&entry->cron, keys->timezone, entry->through, now);
    int64_t too_late = keys->skip_missed ? now - MISSED_AFTER_MS : 0;
    struct store_op *op = store_op_new(STORE_FIRE);
    op->fire = (struct store_fire){
        .address = service_address(entry->service),
        .name = memory_string(keys->name),
        .input = keys->input ? blob_copy(keys->input, strlen(keys->input)) : NULL,
        .after = entry->through,
        .at = latest,
        .missed = entry->next < MAX(latest, too_late) ? entry->next : 0,
        .starts = latest >= too_late,
        .may_overlap = keys->may_overlap,
    };
    host->schedules->pending++;
    store_client_submit(host, op, on_fired, host);
}

void schedule_review(struct host *host)
{
    struct schedules *schedules = host->schedules;
    if (schedules->pending > 0 || host->stopping)
        return;
    if (!schedules->declared || schedules->config != host->config) {
        declare(host);
        return;
    }
    int64_t now = store_client_now(host), next = NEVER;
    for (size_t i = 0; i < schedules->count; i++) {
        const struct entry *entry = &schedules->entries[i];
        if (entry->next <= now)
            fire(host, entry, now);
        else
            next = MIN(next, entry->next);
    }
    timer_set(schedules->timer, timer_delay(next, now));
}

void schedule_poll(struct host *host)
{
    struct schedules *schedules = host->schedules;
    int64_t now = store_client_now(host);
    for (size_t i = 0; i < schedules->count; i++)
        if (schedules->entries[i].through > now + STORE_CLOCK_SLIP_MS)
            schedules->declared = false;
    schedule_review(host);
}

static void on_timer(void *context)
{
    schedule_review(context);
}

void schedule_open(struct host *host)
{
    host->schedules = memory_zeroed(sizeof(*host->schedules));
    host->schedules->timer = timer_new(host, on_timer, host);
}

void schedule_close(struct host *host)
{
    forget_entries(host->schedules);
    timer_free(host->schedules->timer);
    free(host->schedules);
}
