#include "host/jobs/plan.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/zone.h"
#include "config/settings.h"
#include "config/value.h"
#include "host/base/service.h"
#include "host/base/store_client.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MISSED_AFTER_MS 60000

struct plan plan_of_config(const struct config_service *service, const struct config_schedule *keys)
{
    struct plan plan = {.service = service, .keys = *keys};
    if (!cron_parse(keys->cron, &plan.cron, &(struct error){0}))
        plan.cron = (struct cron){.at_boot = true};
    return plan;
}

const struct config_schedule *plan_find_keys(const struct config_service *service, const char *name)
{
    for (size_t i = 0; service && i < service->schedules.count; i++)
        if (strcmp(service->schedules.items[i].name, name) == 0)
            return &service->schedules.items[i];
    return NULL;
}

static char *text_in(const json_t *definition, const char *key)
{
    return (char *)json_string_value(json_object_get(definition, key));
}

struct plan plan_of_definition(const struct config_service *service, const char *name,
                               const char *definition)
{
    json_t *json = json_loads(definition, 0, NULL) ?: json_object();
    struct config_schedule keys = {
        .name = (char *)name,
        .cron = text_in(json, "cron") ?: "",
        .timezone = text_in(json, "timezone"),
        .overlap = text_in(json, "overlap") ?: "skip",
        .skip_missed = strcmp(text_in(json, "missed") ?: "once", "skip") == 0,
        .jitter = json_integer_value(json_object_get(json, "jitter")),
    };
    struct plan plan = plan_of_config(service, &keys);
    plan.definition = json;
    return plan;
}

void plan_clear(struct plan *plan)
{
    json_decref(plan->definition);
}

/* Copies a key from the request, or its default, if the config would take the value. */
static bool copy_key(const json_t *request, const char *key, json_t *definition,
                     struct error *error)
{
    const struct setting *setting = settings_find(&settings_schedule, key);
    const char *text = setting->fallback;
    if (!(setting->required ? field_required_name : field_name)(request, key, &text, error))
        return false;
    char *kept = NULL;
    bool on;
    struct error why;
    void *field = setting->type == SETTING_SWITCH ? (void *)&on : (void *)&kept;
    if (text && !value_parse(setting, text, "/", field, &why))
        return error_set(error, ERROR_INVALID, "%s: %s", key, why.message);
    free(kept);
    if (text)
        json_object_set_new(definition, key, json_string(text));
    return true;
}

static bool check_rule(const struct plan *plan, struct error *error)
{
    if (plan->cron.at_boot)
        return error_set(error, ERROR_INVALID,
                         "cron: @reboot concerns one machine, so it belongs in that one's config");
    return !cron_is_local(&plan->cron) || plan->keys.timezone || zone_check_local(error);
}

bool plan_define(const json_t *request, int64_t now, struct store_change_schedule *add,
                 struct error *error)
{
    static const char *const keys[] = {"cron", "timezone", "overlap", "missed"};
    json_t *definition = json_object();
    int64_t jitter = 0;
    bool good = field_integer(request, "jitter", 0, LIMIT_TIME_MS, &jitter, error);
    for (size_t i = 0; good && i < COUNT_OF(keys); i++)
        good = copy_key(request, keys[i], definition, error);
    json_object_set_new(definition, "jitter", json_integer(jitter));
    add->definition = json_dumps(definition, JSON_COMPACT);
    json_decref(definition);

    struct plan plan = plan_of_definition(NULL, add->name, add->definition);
    good = good && check_rule(&plan, error);
    if (good && cron_is_local(&plan.cron)) {
        add->zone = memory_string(plan.keys.timezone ?: "");
        add->zone_rules = plan_zone_rules(add->zone);
        zone_reload();
    }
    add->now = now;
    add->due = good ? plan_next(&plan, now) : NEVER;
    plan_clear(&plan);
    return good;
}

int64_t plan_next(const struct plan *plan, int64_t after)
{
    return cron_next(&plan->cron, plan->keys.timezone, after);
}

static enum store_overlap overlap_of(const char *word)
{
    if (strcmp(word, "queue") == 0)
        return OVERLAP_QUEUE;
    return strcmp(word, "allow") == 0 ? OVERLAP_ALLOW : OVERLAP_SKIP;
}

struct store_job plan_job(const struct plan *plan, bool jitter)
{
    const struct config_schedule *keys = &plan->keys;
    return (struct store_job){
        .address = service_address(plan->service),
        .name = memory_string(keys->name),
        .added = plan->definition != NULL,
        .input = keys->input ? blob_copy(keys->input, strlen(keys->input)) : NULL,
        .overlap = overlap_of(keys->overlap),
        .delay = jitter && keys->jitter > 0
                     ? (int64_t)(id_random_number() % (uint64_t)keys->jitter) + 1
                     : 0,
    };
}

/* If several of a schedule's times have passed, only the latest can start an instance. The others
 * are reported as missed. None may have passed, if the zone has other rules by now. */
struct store_op *plan_fire(struct host *host, const struct plan *plan, int64_t through,
                           int64_t next)
{
    int64_t now = store_client_now(host);
    int64_t latest = cron_latest(&plan->cron, plan->keys.timezone, MAX(through, next - 1), now);
    int64_t too_late = plan->keys.skip_missed ? now - MISSED_AFTER_MS : 0;
    int64_t at = latest == NEVER ? through : latest;
    struct store_op *op = store_op_new(STORE_FIRE);
    op->fire = (struct store_fire){
        .job = plan_job(plan, true),
        .after = through,
        .at = at,
        .missed = next < MAX(at, too_late) ? next : 0,
        .starts = at >= too_late,
        .due = plan_next(plan, at),
    };
    store_client_share(op, service_counters(host, plan->service->address.type), NULL);
    return op;
}

void plan_log_fired(const struct store_fire *fire)
{
    const char *type = fire->job.address.type;
    for (size_t i = 0; i < json_array_size(fire->skips); i++)
        log_warning("%s: %s", type, json_string_value(json_array_get(fire->skips, i)));
    if (fire->started)
        log_info("%s: schedule \"%s\" started %s", type, fire->job.name, fire->started);
}

char *plan_zone_rules(const char *zone)
{
    return memory_format("%016" PRIx64, zone_rules(*zone ? zone : NULL));
}
