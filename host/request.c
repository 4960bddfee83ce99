#include "host/request.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/access.h"
#include "host/drain.h"
#include "host/inspect.h"
#include "host/intake.h"
#include "host/move.h"
#include "host/recycle.h"
#include "host/registration.h"
#include "host/reload.h"
#include "host/status.h"
#include "host/steer.h"
#include "host/token.h"
#include "host/waiter.h"
#include "host/worker.h"

#include <string.h>

/* Below FOR_ADMINS, a handler checks the caller against the type that the request concerns. */
enum audience {
    FOR_ADMINS,
    FOR_USERS, /* of at least one type */
    FOR_ALL,
};

struct request_kind {
    const char *op;
    void (*handle)(struct call *call, const struct frame *request);
    enum audience audience;
};

static const struct request_kind kinds[] = {
    {"start", intake_start, FOR_USERS},
    {"send", intake_send, FOR_USERS},
    {"wait", waiter_request, FOR_USERS},
    {"show", inspect_show, FOR_USERS},
    {"list", inspect_list, FOR_USERS},
    {"history", inspect_history, FOR_USERS},
    {"variable", inspect_variable, FOR_USERS},
    {"logs", inspect_logs, FOR_USERS},
    {"status", status_request, FOR_USERS},
    {"suspend", steer_suspend, FOR_ADMINS},
    {"resume", steer_resume, FOR_ADMINS},
    {"cancel", steer_cancel, FOR_ADMINS},
    {"terminate", steer_terminate, FOR_ADMINS},
    {"delete", steer_delete, FOR_ADMINS},
    {"unload", steer_unload, FOR_ADMINS},
    {"wake", steer_wake, FOR_ADMINS},
    {"resolve", steer_resolve, FOR_ADMINS},
    {"recover", steer_recover, FOR_ADMINS},
    {"move", move_request, FOR_ADMINS},
    {"reload", reload_request, FOR_ADMINS},
    {"recycle", recycle_request, FOR_ADMINS},
    {"reset", recycle_reset, FOR_ADMINS},
    {"drain", drain_request, FOR_ADMINS},
    {"health", status_health, FOR_ALL},
    {"register", registration_request, FOR_ALL},
    {"leave", worker_leave, FOR_ALL},
    {"pong", worker_pong, FOR_ALL},
    {"ended", token_ended, FOR_ALL},
};

static const struct request_kind operation = {.handle = token_operation, .audience = FOR_ALL};

static const struct request_kind *find_kind(const json_t *header, struct error *error)
{
    const char *op = NULL, *token = NULL;
    if (!field_required_name(header, "op", &op, error) ||
        !field_text(header, "token", &token, error))
        return NULL;
    if (token && strcmp(op, "ended") != 0)
        return &operation;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].op, op) == 0)
            return &kinds[i];
    error_set(error, ERROR_INVALID, "'%s' is not a command, and the request has no run's token",
              op);
    return NULL;
}

static bool admit(const struct call *call, const struct request_kind *kind, struct error *error)
{
    const struct config *config = call->host->config;
    if (kind->audience == FOR_ADMINS && !access_is_admin(config, call->caller))
        return error_set(error, ERROR_DENIED,
                         "user %s may not %s: that is for root, the daemon's user and admin_group",
                         access_name(call->caller), kind->op);
    if (kind->audience == FOR_USERS && access_is_stranger(config, call->caller))
        return error_set(error, ERROR_DENIED,
                         "user %s is in no service's allow_group, and may only ask for health",
                         access_name(call->caller));
    return !call->host->done || error_set(error, ERROR_UNAVAILABLE, "roused is stopping");
}

void request_handle(struct call *call, const struct frame *request)
{
    struct error error;
    const struct request_kind *kind = find_kind(request->header, &error);
    if (kind && admit(call, kind, &error))
        kind->handle(call, request);
    else
        call_fail(call, &error);
}
