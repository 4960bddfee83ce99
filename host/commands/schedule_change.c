#include "host/commands/schedule_change.h"

#include "common/field.h"
#include "common/limits.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/jobs/added_schedules.h"
#include "host/jobs/plan.h"

static void on_changed(struct store_op *op, void *context)
{
    static const char *const verbs[] = {[SCHEDULE_ADD] = "added",
                                        [SCHEDULE_REMOVE] = "removed",
                                        [SCHEDULE_PAUSE] = "paused",
                                        [SCHEDULE_RESUME] = "resumed"};
    struct call *call = context;
    const struct store_change_schedule *asked = &op->change_schedule;
    if (op->error.code != ERROR_NONE) {
        call_fail(call, &op->error);
        return;
    }
    if (asked->changed) {
        log_info("%s: schedule \"%s\" was %s by %s", asked->type, asked->name, verbs[asked->change],
                 access_name(call->caller));
        added_schedules_review(call->host);
    }
    call_reply_document(call, json_pack("{ss ss sb}", "type", asked->type, "name", asked->name,
                                        "changed", asked->changed));
}

static bool read_addition(const struct host *host, const struct frame *request,
                          struct store_change_schedule *add, struct error *error)
{
    if (blob_size(request->payload) > LIMIT_SCHEDULE_INPUT_BYTES)
        return error_set(error, ERROR_LIMIT,
                         "the input is %zu bytes long; a schedule's limit is %zu",
                         blob_size(request->payload), LIMIT_SCHEDULE_INPUT_BYTES);
    add->input = blob_ref(request->payload);
    return service_find(host, add->type, error) &&
           field_flag(request->header, "replace", &add->replace, error) &&
           plan_define(request->header, store_client_now(host), add, error);
}

/* Only adding needs the type to be in the config, so that its schedules can be removed after it. */
static void change(struct call *call, const struct frame *request, enum store_schedule_change kind)
{
    struct store_op *op = store_op_new(STORE_CHANGE_SCHEDULE);
    const char *type = NULL, *name = NULL;
    bool good = field_required_name(request->header, "type", &type, &op->error) &&
                field_required_name(request->header, "name", &name, &op->error);
    op->change_schedule = (struct store_change_schedule){
        .change = kind,
        .type = memory_string(type),
        .name = memory_string(name),
        .declared = good && plan_find_keys(config_service(call->host->config, type), name)};
    if (!good || (kind == SCHEDULE_ADD &&
                  !read_addition(call->host, request, &op->change_schedule, &op->error))) {
        call_fail(call, &op->error);
        store_op_free(op);
        return;
    }
    store_client_share(op, call->asker, NULL);
    store_client_submit(call->host, op, on_changed, call);
}

void schedule_change_add(struct call *call, const struct frame *request)
{
    change(call, request, SCHEDULE_ADD);
}

void schedule_change_remove(struct call *call, const struct frame *request)
{
    change(call, request, SCHEDULE_REMOVE);
}

void schedule_change_pause(struct call *call, const struct frame *request)
{
    change(call, request, SCHEDULE_PAUSE);
}

void schedule_change_resume(struct call *call, const struct frame *request)
{
    change(call, request, SCHEDULE_RESUME);
}
