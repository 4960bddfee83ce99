#include "host/commands/schedules.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "common/zone.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/jobs/plan.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_TIMES 100

struct question {
    struct call *call;
    int64_t count;
};

static json_t *local_json(const char *zone, int64_t ms)
{
    int offset = zone_offset(zone, ms / 1000), minutes = abs(offset) / 60;
    time_t face = ms / 1000 + offset;
    struct tm date;
    char text[TIMESTAMP_TEXT_SIZE];
    (void)strftime(text, sizeof(text), "%FT%T", gmtime_r(&face, &date));
    return json_sprintf("%s%c%02d:%02d", text, offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

static void add_next(json_t *object, const struct plan *plan, int64_t time, int64_t count)
{
    json_t *next = json_array(), *local = json_array();
    for (; count > 0 && (time = plan_next(plan, time)) != NEVER; count--) {
        json_array_append_new(next, timestamp_json(time));
        json_array_append_new(local, local_json(plan->keys.timezone, time));
    }
    json_object_set_new(object, "next", next);
    json_object_set_new(object, "next_local", local);
}

static json_t *describe(const struct question *question, const char *type, const struct plan *plan,
                        const json_t *stored)
{
    const struct config_schedule *keys = &plan->keys;
    json_t *object = json_pack(
        "{ss ss so so ss ss sI sb sb sI}", "type", type, "name", keys->name, "cron",
        text_json(keys->cron), "timezone", text_json(keys->timezone), "overlap", keys->overlap,
        "missed", keys->skip_missed ? "skip" : "once", "jitter", (json_int_t)keys->jitter, "added",
        plan->definition != NULL, "paused", json_is_true(json_object_get(stored, "paused")),
        "skipped", json_integer_value(json_object_get(stored, "skipped")));
    static const char *const facts[] = {"last_due", "last_instance", "last_status", "last_success"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        json_object_set(object, facts[i], json_object_get(stored, facts[i]) ?: json_null());
    json_object_set_new(object, "outcomes",
                        json_incref(json_object_get(stored, "outcomes")) ?: json_array());
    add_next(object, plan, store_client_now(question->call->host), question->count);
    return object;
}

static bool is_asked(const char *asked, const char *name)
{
    return !asked || strcmp(asked, name) == 0;
}

static void list_declared(const struct question *question, const struct store_schedules *read,
                          json_t *list)
{
    const struct config *config = question->call->host->config;
    for (size_t i = 0; i < config->service_count; i++) {
        const struct config_service *service = &config->services[i];
        const char *type = service->address.type;
        if (!is_asked(read->type, type) ||
            !access_may(config, question->call->caller, RIGHT_READ, type))
            continue;
        for (size_t j = 0; j < service->schedules.count; j++) {
            struct plan plan = plan_of_config(service, &service->schedules.items[j]);
            json_t *stored = json_object_get(json_object_get(read->types, type), plan.keys.name);
            if (is_asked(read->name, plan.keys.name))
                json_array_append_new(list, describe(question, type, &plan, stored));
        }
    }
}

static void list_added(const struct question *question, const char *type, json_t *schedules,
                       json_t *list)
{
    const char *name;
    json_t *stored;
    json_object_foreach (schedules, name, stored) {
        const char *definition = json_string_value(json_object_get(stored, "definition"));
        if (!definition)
            continue;
        struct plan plan = plan_of_definition(NULL, name, definition);
        json_array_append_new(list, describe(question, type, &plan, stored));
        plan_clear(&plan);
    }
}

static void on_read(struct store_op *op, void *context)
{
    struct question *question = context;
    const struct store_schedules *read = &op->schedules;
    json_t *list = json_array(), *schedules;
    const char *type;
    zone_reload();
    if (!read->after)
        list_declared(question, read, list);
    json_object_foreach (read->types, type, schedules)
        list_added(question, type, schedules, list);
    if (op->error.code == ERROR_NONE && read->name && json_array_size(list) == 0)
        error_set(&op->error, ERROR_NOT_FOUND, "type \"%s\" has no schedule \"%s\"", read->type,
                  read->name);
    if (op->error.code == ERROR_NONE)
        call_reply_document(question->call,
                            json_pack("{sO so}", "schedules", list, "next", text_json(read->next)));
    else
        call_fail(question->call, &op->error);
    json_decref(list);
    free(question);
}

void schedules_request(struct call *call, const struct frame *request)
{
    const char *type = NULL, *name = NULL, *after = NULL;
    int64_t count = 1;
    struct error error;
    if (!field_name(request->header, "name", &name, &error) ||
        !(name ? field_required_name : field_name)(request->header, "type", &type, &error) ||
        !field_text(request->header, "after", &after, &error) ||
        !field_integer(request->header, "count", 1, MOST_TIMES, &count, &error) ||
        (type && !(access_check(call->host->config, call->caller, RIGHT_READ, type, &error) &&
                   service_find(call->host, type, &error)))) {
        call_fail(call, &error);
        return;
    }
    struct question *question = memory_zeroed(sizeof(*question));
    *question = (struct question){call, count};
    struct store_op *op = store_op_new(STORE_SCHEDULES);
    op->schedules = (struct store_schedules){
        .type = memory_string(type), .name = memory_string(name), .after = memory_string(after)};
    op->permitted = access_permitted(call->host->config, call->caller);
    store_client_share(op, call->asker, NULL);
    store_client_submit(call->host, op, on_read, question);
}
