#include "host/flow/route.h"

#include "common/field.h"
#include "host/flow/actions.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/emit.h"
#include "host/flow/finish.h"
#include "host/flow/grant.h"
#include "host/flow/granted.h"
#include "host/flow/operation.h"
#include "host/flow/order.h"
#include "host/flow/patched.h"
#include "host/flow/replay_check.h"
#include "host/flow/step.h"
#include "host/flow/stranded.h"
#include "host/flow/took.h"
#include "host/flow/try.h"
#include "host/flow/withdraw.h"

#include <inttypes.h>
#include <string.h>

static bool read_end(const struct frame *request, struct try_end *end, struct error *error)
{
    *end = (struct try_end){.retry = true, .output = request->payload};
    return field_integer(request->header, "status", INT32_MIN, INT32_MAX, &end->status, error) &&
           field_text(request->header, "message", &end->message, error) &&
           field_flag(request->header, "retry", &end->retry, error) &&
           field_flag(request->header, "certain", &end->certain, error) &&
           field_flag(request->header, "kept", &end->kept, error);
}

static void take_end(struct flow *flow, struct body *body, uint64_t caller, const char *op,
                     const struct frame *request)
{
    struct try_end end;
    struct error error;
    bool at_top = body->node == flow->root;
    bool finishes = strcmp(op, "finish") == 0;
    if (finishes != at_top)
        error_set(&error, ERROR_INVALID,
                  "the workflow ends with `finish`, and all else with `end`");
    if (finishes != at_top || !read_end(request, &end, &error) ||
        !field_flag(request->header, "own", &body->own_failure, &error)) {
        operation_refuse(flow, body, caller, op, NULL, &error);
        return;
    }

    if (finishes) {
        flow->finish_caller = caller;
        flow->result = blob_ref(request->payload);
    } else {
        decide_reply(flow, caller, json_object(), NULL);
    }
    if (body->node->entry.kind == KIND_STEP)
        step_code_ended(flow, body->node, &end);
    else
        body_end(flow, body, end.status, end.message);
}

static void refuse_in_step(struct flow *flow, const struct body *body, uint64_t caller,
                           const char *op, const struct frame *request)
{
    struct error error;
    const char *name = NULL;
    field_name(request->header, "name", &name, &error);
    error_set(&error, ERROR_INVALID,
              "%s%s%s%s cannot be used inside step \"%s\"; make that step a scope", op,
              name ? " \"" : "", name ? name : "", name ? "\"" : "", body->node->entry.name);
    decide_refuse(flow, caller, &error);
}

/* Whether a call from code outside a step is left for the next run to make. */
static bool must_wait(const struct flow *flow, enum kind kind, const struct frame *request)
{
    bool only_drains = !flow->overdue && !flow->starts_over && flow->status == INSTANCE_EXECUTING;
    return decide_paused(flow) &&
           !(only_drains && kind == KIND_FINISH && finish_needs_no_undo(flow, request->header));
}

static void take_in_body(struct flow *flow, struct body *body, uint64_t caller, const char *op,
                         const struct frame *request)
{
    enum kind kind = KIND_WORKFLOW;
    bool opens = kind_from_name(op, &kind) && kind_is_operation(kind);
    bool ends = strcmp(op, "end") == 0 || kind == KIND_FINISH;
    bool withdraws = strcmp(op, "withdraw") == 0;
    bool in_step = body->node->entry.kind == KIND_STEP;
    struct error error;

    if (!in_step && kind == KIND_STEP && granted_is_claimed(request->header)) {
        granted_request(flow, body, caller, request);
        return;
    }
    grant_close(body);
    if (strcmp(op, "input") == 0) {
        decide_reply(flow, caller, replay_check_mark_replaying(flow, body->node, json_object()),
                     flow->input);
    } else if (strcmp(op, "dir") == 0) {
        actions_answer_dir(flow, body, caller);
    } else if (strcmp(op, "took") == 0) {
        took_request(flow, body, caller, request->header);
    } else if (kind == KIND_EMIT && in_step) {
        emit_in_step(flow, body->node, caller, request);
    } else if (strcmp(op, "progress") == 0 && in_step) {
        try_progress(flow, body->node, caller, request->header);
    } else if (strcmp(op, "progress") == 0) {
        error_set(&error, ERROR_INVALID, "progress can be reported only inside a step");
        decide_refuse(flow, caller, &error);
    } else if (!opens && !ends && !withdraws && kind != KIND_PATCHED &&
               strcmp(op, "continue") != 0) {
        error_set(&error, ERROR_INVALID, "\"%s\" is not an operation of a workflow", op);
        decide_refuse(flow, caller, &error);
    } else if (!in_step && must_wait(flow, kind, request)) {
        body_hold(flow, body);
    } else if (ends) {
        take_end(flow, body, caller, op, request);
    } else if (in_step) {
        refuse_in_step(flow, body, caller, op, request);
    } else if (kind == KIND_PATCHED) {
        patched_answer(flow, body, caller, request->header);
    } else if (withdraws) {
        withdraw_request(flow, body, caller, request->header);
    } else if (opens) {
        operation_open(flow, body, caller, kind, request);
    } else {
        finish_continue(flow, body, caller, request);
    }
}

static void take_warning(struct flow *flow, uint64_t caller, const json_t *header)
{
    struct error error;
    const char *kind = NULL;
    const char *message = "";
    if (!field_required_name(header, "kind", &kind, &error) ||
        !field_text(header, "message", &message, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    if (strcmp(kind, "unawaited") == 0)
        decide_suspect(flow, kind, SUSPENSION_ERROR, message);
    else
        decide_warn(flow, kind, message);
    decide_reply(flow, caller, json_object(), NULL);
}

static void take_rejoin(struct flow *flow, uint64_t caller, const struct frame *request)
{
    if (flow->options.stranded)
        stranded_rejoin(flow, caller, request);
    else
        decide_reply(flow, caller,
                     decide_error(ERROR_OWNERSHIP_LOST, "the run that had this try is over"), NULL);
}

static void take_under_handle(struct flow *flow, int64_t handle, uint64_t caller, const char *op,
                              const struct frame *request)
{
    struct body *body = body_find(flow, handle);
    if (flow->options.stranded && !stranded_admits(flow, body, handle, caller, op))
        return;
    if (body) {
        take_in_body(flow, body, caller, op, request);
        return;
    }
    struct error error;
    error_set(&error, ERROR_INVALID,
              "%s: the step, scope or branch that it belongs to (handle %" PRId64
              ") is not running",
              op, handle);
    decide_refuse(flow, caller, &error);
}

void route_request(struct flow *flow, uint64_t caller, const struct frame *request)
{
    struct error error;
    const char *op = NULL;
    int64_t handle = 0;
    if (!field_required_name(request->header, "op", &op, &error) ||
        !field_integer(request->header, "handle", 0, INT64_MAX, &handle, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    if (strcmp(op, "warn") == 0)
        take_warning(flow, caller, request->header);
    else if (strcmp(op, "trace") == 0)
        actions_answer_trace(flow, caller, request->header);
    else if (strcmp(op, "settled") == 0)
        order_settled(flow, caller, request->header);
    else if (strcmp(op, "step") == 0 && json_object_get(request->header, "rejoin") &&
             !json_is_null(json_object_get(request->header, "rejoin")))
        take_rejoin(flow, caller, request);
    else
        take_under_handle(flow, handle, caller, op, request);
}
