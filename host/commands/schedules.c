#include "host/commands/schedules.h"

#include "common/clock.h"
#include "common/cron.h"
#include "common/field.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "common/zone.h"
#include "host/base/service.h"
#include "host/base/store_client.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_TIMES 100

struct question {
    struct call *call;
    char *type; /* or NULL */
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

static void add_next(json_t *object, const struct config_schedule *keys, int64_t time,
                     int64_t count)
{
    struct cron cron;
    cron_parse(keys->cron, &cron, &(struct error){0});
    json_t *next = json_array(), *local = json_array();
    for (; count > 0 && (time = cron_next(&cron, keys->timezone, time)) != NEVER; count--) {
        json_array_append_new(next, timestamp_json(time));
        json_array_append_new(local, local_json(keys->timezone, time));
    }
    json_object_set_new(object, "next", next);
    json_object_set_new(object, "next_local", local);
}

static json_t *describe(const char *type, const struct config_schedule *keys, json_t *stored)
{
    json_t *object = json_pack("{ss ss so so ss ss}", "type", type, "name", keys->name, "cron",
                               text_json(keys->cron), "timezone", text_json(keys->timezone),
                               "overlap", keys->may_overlap ? "allow" : "skip", "missed",
                               keys->skip_missed ? "skip" : "once");
    static const char *const facts[] = {"last_due", "last_instance", "last_status", "last_success"};
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        json_object_set(object, facts[i], json_object_get(stored, facts[i]) ?: json_null());
    json_object_set_new(object, "skipped",
                        json_integer(json_integer_value(json_object_get(stored, "skipped"))));
    return object;
}

static json_t *list_schedules(const struct question *question, const json_t *stored)
{
    const struct host *host = question->call->host;
    json_t *list = json_array();
    for (size_t i = 0; i < host->config->service_count; i++) {
        const struct config_service *service = &host->config->services[i];
        const char *type = service->address.type;
        if ((question->type && strcmp(question->type, type) != 0) ||
            !access_may_use(host->config, question->call->caller, type))
            continue;
        for (size_t j = 0; j < service->schedules.count; j++) {
            const struct config_schedule *keys = &service->schedules.items[j];
            json_t *object =
                describe(type, keys, json_object_get(json_object_get(stored, type), keys->name));
            add_next(object, keys, store_client_now(host), question->count);
            json_array_append_new(list, object);
        }
    }
    return list;
}

static void on_read(struct store_op *op, void *context)
{
    struct question *question = context;
    if (op->error.code == ERROR_NONE)
        call_reply_document(
            question->call,
            json_pack("{so}", "schedules", list_schedules(question, op->schedules.types)));
    else
        call_fail(question->call, &op->error);
    free(question->type);
    free(question);
}

void schedules_request(struct call *call, const struct frame *request)
{
    const char *type = NULL;
    int64_t count = 1;
    struct error error;
    if (!field_name(request->header, "type", &type, &error) ||
        !field_integer(request->header, "count", 1, MOST_TIMES, &count, &error) ||
        (type && !(access_check_use(call->host->config, call->caller, type, &error) &&
                   service_find(call->host, type, &error)))) {
        call_fail(call, &error);
        return;
    }
    struct question *question = memory_zeroed(sizeof(*question));
    *question = (struct question){call, memory_string(type), count};
    store_client_submit(call->host, store_op_new(STORE_SCHEDULES), on_read, question);
}
