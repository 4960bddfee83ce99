#include "host/commands/schedule_run.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/timestamp.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/jobs/plan.h"

#include <stdlib.h>
#include <sys/param.h>

/* A backfill is stored in parts of this many times, so that others get their turns between them. */
#define TIMES_AT_ONCE 50

struct task {
    struct call *call;
    struct config *config; /* which `plan` points into */
    char *name;
    struct plan plan;
    enum store_occasion occasion;
    int64_t from, to; /* of a backfill: the times that remain lie between these, or at them */
    json_t *started;
};

/* Ends the call with `error`, or with the instances if that is NULL. */
static void finish(struct task *task, const struct error *error)
{
    if (task->plan.service && json_array_size(task->started) > 0)
        log_info("%s: schedule \"%s\" started %zu at the request of %s",
                 task->plan.service->address.type, task->name, json_array_size(task->started),
                 access_name(task->call->caller));
    if (error)
        call_fail(task->call, error);
    else if (task->occasion == OCCASION_BACKFILL)
        call_reply_document(task->call, json_pack("{sO}", "instances", task->started));
    else
        call_reply_document(task->call,
                            json_pack("{sO}", "instance", json_array_get(task->started, 0)));
    plan_clear(&task->plan);
    json_decref(task->started);
    config_free(task->config);
    free(task->name);
    free(task);
}

static void start_some(struct task *task);

static void on_started(struct store_op *op, void *context)
{
    struct task *task = context;
    json_array_extend(task->started, op->run_schedule.started);
    if (op->error.code != ERROR_NONE)
        finish(task, &op->error);
    else if (op->run_schedule.time_count == TIMES_AT_ONCE)
        start_some(task);
    else
        finish(task, NULL);
}

static void start_some(struct task *task)
{
    struct store_op *op = store_op_new(STORE_RUN_SCHEDULE);
    struct store_run_schedule *run = &op->run_schedule;
    run->occasion = task->occasion;
    run->job = plan_job(&task->plan, false);
    while (task->occasion == OCCASION_BACKFILL && run->time_count < TIMES_AT_ONCE) {
        int64_t time = plan_next(&task->plan, task->from - 1);
        if (time > task->to)
            break;
        *APPEND(run->times, run->time_count) = time;
        task->from = time + 1;
    }
    store_client_share(op, task->call->asker, NULL);
    store_client_submit(task->call->host, op, on_started, task);
}

static bool check_times(const struct task *task, struct error *error)
{
    if (task->plan.cron.at_boot)
        return error_set(error, ERROR_INVALID, "@reboot has no times to backfill");
    int64_t time = task->from - 1;
    for (int count = 0; count <= LIMIT_BACKFILL_TIMES; count++)
        if ((time = plan_next(&task->plan, time)) > task->to)
            return true;
    char text[TIMESTAMP_TEXT_SIZE];
    return error_set(error, ERROR_LIMIT, "a backfill takes at most %d times; end it before %s",
                     LIMIT_BACKFILL_TIMES, timestamp_format(time, text));
}

static void begin(struct task *task)
{
    struct error error;
    if (task->occasion == OCCASION_BACKFILL && !check_times(task, &error))
        finish(task, &error);
    else
        start_some(task);
}

static void on_read(struct store_op *op, void *context)
{
    struct task *task = context;
    const char *type = op->schedules.type;
    const json_t *stored = json_object_get(json_object_get(op->schedules.types, type), task->name);
    const char *definition = json_string_value(json_object_get(stored, "definition"));
    if (definition) {
        task->plan = plan_of_definition(task->plan.service, task->name, definition);
        begin(task);
        return;
    }
    if (op->error.code == ERROR_NONE)
        error_set(&op->error, ERROR_NOT_FOUND, "type \"%s\" has no schedule \"%s\"", type,
                  task->name);
    finish(task, &op->error);
}

static bool read_range(const json_t *header, struct task *task, struct error *error)
{
    int64_t now = store_client_now(task->call->host);
    task->from = task->to = NEVER;
    if (!field_integer(header, "from", 0, LIMIT_TIME_MS, &task->from, error) ||
        !field_integer(header, "to", 0, LIMIT_TIME_MS, &task->to, error))
        return false;
    if (task->from == NEVER || task->to == NEVER)
        return error_set(error, ERROR_INVALID, "a backfill needs both \"from\" and \"to\"");
    if (task->from > task->to)
        return error_set(error, ERROR_INVALID, "\"from\" is later than \"to\"");
    task->to = MIN(task->to, now);
    return task->from <= now ||
           error_set(error, ERROR_INVALID, "\"from\" is in the future; a backfill is for the past");
}

static void request_run(struct call *call, const json_t *header, enum store_occasion occasion)
{
    struct task *task = memory_zeroed(sizeof(*task));
    *task = (struct task){.call = call,
                          .config = config_ref(call->host->config),
                          .occasion = occasion,
                          .started = json_array()};
    const char *type = NULL, *name = NULL;
    struct error error;
    if (!field_required_name(header, "type", &type, &error) ||
        !field_required_name(header, "name", &name, &error) ||
        (occasion == OCCASION_BACKFILL && !read_range(header, task, &error)) ||
        !(task->plan.service = service_find(call->host, type, &error))) {
        finish(task, &error);
        return;
    }
    task->name = memory_string(name);
    const struct config_schedule *keys = plan_find_keys(task->plan.service, name);
    if (keys) {
        task->plan = plan_of_config(task->plan.service, keys);
        begin(task);
        return;
    }
    struct store_op *op = store_op_new(STORE_SCHEDULES);
    op->schedules.type = memory_string(type);
    op->schedules.name = memory_string(name);
    store_client_share(op, call->asker, NULL);
    store_client_submit(call->host, op, on_read, task);
}

void schedule_run_now(struct call *call, const struct frame *request)
{
    request_run(call, request->header, OCCASION_REQUEST);
}

void schedule_run_backfill(struct call *call, const struct frame *request)
{
    request_run(call, request->header, OCCASION_BACKFILL);
}
