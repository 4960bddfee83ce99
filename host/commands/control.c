#include "host/commands/control.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/base/access.h"
#include "host/base/store_client.h"
#include "host/engine/run_grant.h"

/* Of a tree, only the last part is in `op`. */
static bool may_reach_a_run(const struct store_op *op)
{
    bool locked = op->control.tree;
    for (size_t i = 0; i < op->notice_count; i++)
        locked |= op->notices[i].locked;
    return locked;
}

static void on_controlled(struct store_op *op, void *context)
{
    struct call *call = context;
    if (op->error.code != ERROR_NONE) {
        call_fail(call, &op->error);
    } else if (op->control.more) {
        struct store_op *next = store_op_new(STORE_CONTROL);
        next->control = op->control;
        next->control.by_status = next->control.more = false;
        op->control = (struct store_control){0};
        store_client_share(next, call->asker, next->control.id);
        store_client_submit(call->host, next, on_controlled, call);
    } else if (may_reach_a_run(op)) {
        run_grant_acknowledge(call);
    } else {
        call_reply(call, NULL, NULL);
    }
}

static void control(struct call *call, const struct frame *request, enum store_command command)
{
    const char *id = NULL, *wanted = NULL;
    enum instance_status status = INSTANCE_EXECUTING;
    bool tree = false;
    bool resolves = command == COMMAND_RESOLVE_DONE || command == COMMAND_RESOLVE_AGAIN;
    int64_t step = 0;
    struct precondition precondition;
    struct error error;
    if (!field_required_name(request->header, "instance", &id, &error) ||
        !field_text(request->header, "if_status", &wanted, &error) ||
        (command == COMMAND_TERMINATE && !field_flag(request->header, "tree", &tree, &error)) ||
        (wanted && !instance_status_parse(wanted, &status, &error)) ||
        (resolves && !field_integer(request->header, "step", 1, INT32_MAX, &step, &error)) ||
        !precondition_from_request(&precondition, request->header, &error)) {
        call_fail(call, &error);
        return;
    }
    struct store_op *op = store_op_new(STORE_CONTROL);
    op->control.command = command;
    op->control.id = memory_string(id);
    op->control.by_status = wanted != NULL;
    op->control.status = status;
    op->control.tree = tree;
    op->control.step = step;
    op->control.precondition = precondition;
    op->control.sender = memory_string(access_name(call->caller));
    if (command == COMMAND_RESOLVE_DONE)
        op->control.data = blob_ref(request->payload);
    store_client_share(op, call->asker, id);
    store_client_submit(call->host, op, on_controlled, call);
}

void control_suspend(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_SUSPEND);
}

void control_resume(struct call *call, const struct frame *request)
{
    bool accept = false;
    bool force = false;
    struct error error;
    if (field_flag(request->header, "accept_changes", &accept, &error) &&
        field_flag(request->header, "force", &force, &error) &&
        (accept || !force || error_set(&error, ERROR_INVALID, "`force` needs `accept_changes`")))
        control(call, request, force ? COMMAND_FORCE : accept ? COMMAND_ACCEPT : COMMAND_RESUME);
    else
        call_fail(call, &error);
}

void control_cancel(struct call *call, const struct frame *request)
{
    bool now = false;
    struct error error;
    if (field_flag(request->header, "now", &now, &error))
        control(call, request, now ? COMMAND_CANCEL_NOW : COMMAND_CANCEL);
    else
        call_fail(call, &error);
}

void control_terminate(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_TERMINATE);
}

void control_delete(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_DELETE);
}

void control_unload(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_UNLOAD);
}

void control_wake(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_WAKE);
}

void control_retry(struct call *call, const struct frame *request)
{
    control(call, request, COMMAND_RETRY);
}

void control_resolve(struct call *call, const struct frame *request)
{
    const json_t *done = json_object_get(request->header, "done");
    if (json_is_boolean(done))
        control(call, request, json_is_true(done) ? COMMAND_RESOLVE_DONE : COMMAND_RESOLVE_AGAIN);
    else
        call_refuse(call, ERROR_INVALID, "\"done\" must say whether the step happened");
}

static void on_recovered(struct store_op *op, void *context)
{
    const struct store_reclaim *reclaim = &op->reclaim;
    if (op->error.code == ERROR_NONE)
        call_reply_document(context, json_pack("{s:o,s:o}", "instances",
                                               json_incref(reclaim->instances) ?: json_array(),
                                               "kept", json_incref(reclaim->kept) ?: json_array()));
    else
        call_fail(context, &op->error);
}

void control_recover(struct call *call, const struct frame *request)
{
    bool force = false;
    struct error error;
    if (!field_flag(request->header, "force", &force, &error)) {
        call_fail(call, &error);
        return;
    }
    struct store_op *op = store_op_new(STORE_RECLAIM);
    op->reclaim.force = force;
    store_client_submit(call->host, op, on_recovered, call);
}
