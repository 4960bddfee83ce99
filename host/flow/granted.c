#include "host/flow/granted.h"

#include "common/memory.h"
#include "host/flow/arguments.h"
#include "host/flow/decide.h"
#include "host/flow/grant.h"
#include "host/flow/operation.h"
#include "host/flow/step.h"
#include "host/flow/try.h"

bool granted_is_claimed(const json_t *header)
{
    return json_is_true(json_object_get(header, "granted"));
}

static bool fits(const struct body *body, const struct parsed_request *parsed, struct error *error)
{
    if (!json_equal(body->grant.name, json_object_get(parsed->request->header, "name")))
        return error_set(error, ERROR_INVALID, "step \"%s\" has no grant", parsed->name);
    return grant_is_plain_step(parsed) ||
           error_set(error, ERROR_INVALID, "step \"%s\" is not a plain step", parsed->name);
}

void granted_request(struct flow *flow, struct body *body, uint64_t caller,
                     const struct frame *request)
{
    struct parsed_request parsed;
    struct error error;
    if (!parse_request(&parsed, KIND_STEP, request, body, flow->now, &error) ||
        !arguments_parse(&parsed, &error) || !fits(body, &parsed, &error)) {
        /* Its code is running all the same, and its effect would go unrecorded. */
        decide_suspend(
            flow, SUSPENSION_ERROR,
            memory_format("its worker began a step that it was not granted: %s", error.message));
        decide_refuse(flow, caller, &error);
        return;
    }
    int64_t handle = body->grant.handle, began = body->grant.given;
    struct node *node = operation_adopt(flow, body, caller, &parsed);
    grant_close(body);
    step_attach(flow, node, &parsed.policy);
    try_adopt(flow, node, handle, began);
}
