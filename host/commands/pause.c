#include "host/commands/pause.h"

#include "common/field.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/access.h"
#include "host/base/store_client.h"

static void on_paused(struct store_op *op, void *context)
{
    struct call *call = context;
    const struct store_pause *asked = &op->pause;
    if (op->error.code != ERROR_NONE) {
        call_fail(call, &op->error);
        return;
    }
    if (asked->changed)
        log_info("%s: %s by %s", asked->type, asked->off ? "its pause was ended" : "paused",
                 access_name(call->caller));
    call_reply(call, json_pack("{sb}", "changed", asked->changed), NULL);
}

void pause_request(struct call *call, const struct frame *request)
{
    const char *type = NULL;
    bool off = false;
    struct error error;
    if (!field_required_name(request->header, "type", &type, &error) ||
        !field_flag(request->header, "off", &off, &error)) {
        call_fail(call, &error);
        return;
    }
    struct store_op *op = store_op_new(STORE_PAUSE);
    op->pause = (struct store_pause){.type = memory_string(type),
                                     .declared = config_service(call->host->config, type) != NULL,
                                     .off = off};
    store_client_share(op, call->asker, NULL);
    store_client_submit(call->host, op, on_paused, call);
}
