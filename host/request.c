#include "host/request.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/access.h"
#include "host/inspect.h"
#include "host/intake.h"
#include "host/status.h"
#include "host/steer.h"
#include "host/token.h"
#include "host/waiter.h"
#include "host/worker.h"

#include <stdlib.h>
#include <string.h>

struct request_kind {
    const char *op;
    void (*handle)(struct call *call, const struct frame *request);
    bool open_to_all;
};

static const struct request_kind kinds[] = {
    {"start", intake_start},        {"send", intake_send},
    {"wait", waiter_request},       {"show", inspect_show},
    {"list", inspect_list},         {"history", inspect_history},
    {"variable", inspect_variable}, {"suspend", steer_suspend},
    {"resume", steer_resume},       {"cancel", steer_cancel},
    {"terminate", steer_terminate}, {"delete", steer_delete},
    {"unload", steer_unload},       {"wake", steer_wake},
    {"resolve", steer_resolve},     {"recover", steer_recover},
    {"status", status_request},     {"health", status_health, .open_to_all = true},
    {"register", worker_register},  {"pong", worker_pong},
    {"ended", token_ended},
};

static const struct request_kind operation = {.handle = token_operation};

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
    if (!kind->open_to_all && !access_trusts(call->uid)) {
        char *name = access_user_name(call->uid);
        error_set(error, ERROR_DENIED,
                  "user %s may only ask for health; the rest is for root and the daemon's user",
                  name);
        free(name);
        return false;
    }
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
