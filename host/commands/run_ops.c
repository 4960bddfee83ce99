#include "host/commands/run_ops.h"

#include "common/field.h"
#include "host/base/store_client.h"
#include "host/engine/handover.h"
#include "host/engine/run.h"
#include "host/engine/run_log.h"
#include "host/engine/run_save.h"
#include "host/net/connection.h"

#include <string.h>

struct run *run_ops_find_run(const struct host *host, const struct caller *caller,
                             const json_t *header)
{
    const char *token = json_string_value(json_object_get(header, "token"));
    struct run *run = token ? run_by_token(host, token) : NULL;
    /* The caller is compared with the worker's user and not the config's, because a reload may have
     * given the type another user since the worker started. */
    bool entitled =
        run && (caller->uid == run->worker->uid || access_is_admin(host->config, caller));
    return entitled ? run : NULL;
}

static bool is_op(const struct frame *request, const char *op)
{
    return strcmp(json_string_value(json_object_get(request->header, "op")), op) == 0;
}

/* A step whose process is killed along with its worker reports a failure. The step did not cause
 * that failure, so it must not be recorded. */
static bool reports_own_killing(const struct run *run, const struct frame *request)
{
    return json_integer_value(json_object_get(request->header, "status")) != 0 &&
           worker_doomed(run->worker);
}

static void refuse_token(struct call *call, const struct frame *request)
{
    if (handover_expects(call->host, json_string_value(json_object_get(request->header, "token"))))
        call_refuse(call, ERROR_UNAVAILABLE, "the daemon has not taken this run over yet");
    else
        call_refuse(call, ERROR_OWNERSHIP_LOST, "this run no longer holds its instance");
}

/* The script worker finds what a run left behind only as it ends the run. */
static void warn_late(struct run *run, struct call *call, const struct frame *request)
{
    const char *kind = NULL, *message = NULL;
    struct error error;
    if (!field_required_name(request->header, "kind", &kind, &error) ||
        !field_text(request->header, "message", &message, &error)) {
        call_fail(call, &error);
        return;
    }
    run_warn_at_release(run, kind, message ? message : "");
    call_reply(call, NULL, NULL);
}

void run_ops_request(struct call *call, const struct frame *request)
{
    struct run *run = run_ops_find_run(call->host, call->caller, request->header);
    if (run && is_op(request, "log")) {
        run_log_write(run, call, request);
        return;
    }
    if (run && run->state == RUN_STOPPING && is_op(request, "warn")) {
        warn_late(run, call, request);
        return;
    }
    /* The worker makes the request again, to the next host. */
    if (call->host->handing_over) {
        call_drop(call);
        return;
    }
    if (!run || run->state != RUN_LIVE || reports_own_killing(run, request)) {
        refuse_token(call, request);
        return;
    }
    /* Only a workflow that has recorded nothing can end without being replayed. */
    if (run->stranded && (run->replayed > 0 || run->saved.progressed) && is_op(request, "finish")) {
        call_drop(call);
        handover_stop_run(run);
        return;
    }
    flow_request(run->flow, call->has_id ? (uintptr_t)call : 0, request,
                 store_client_now(call->host));
    run_save_hold(run, &call->hold);
    run_mark(run);
    if (!call->has_id) {
        call_drop(call);
        return;
    }
    connection_park(call);
    run_hold_call(run, call, is_op(request, "finish"));
}

void run_ops_ended(struct call *call, const struct frame *request)
{
    const char *crash = NULL, *fault = NULL;
    struct error error;
    if (!field_text(request->header, "crash", &crash, &error) ||
        !field_text(request->header, "fault", &fault, &error)) {
        call_fail(call, &error);
        return;
    }
    struct run *run = run_ops_find_run(call->host, call->caller, request->header);
    if (run && run->worker == connection_worker(connection_of(call))) {
        run_ref(run);
        if (fault)
            worker_fault(run->worker, fault);
        if (run->stranded && !crash)
            handover_stop_run(run);
        run_stop(run, RELEASE_CRASH, crash ? crash : "its worker ended it unasked");
        if (run->state == RUN_STOPPING && run->worker->state == WORKER_READY)
            run_ended(run);
        run_unref(run);
    }
    call_reply(call, NULL, NULL);
}
