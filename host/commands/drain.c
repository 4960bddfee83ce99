#include "host/commands/drain.h"

#include "common/field.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/engine/run.h"
#include "host/engine/run_grant.h"
#include "host/jobs/heartbeat.h"

#include <stdlib.h>

struct drain {
    struct call_list waiting;
};

static void on_abandoned(struct call *call)
{
    LIST_REMOVE(call, in_holder);
    call_drop(call);
}

static json_t *ask_again(const struct call *call)
{
    (void)call;
    return json_pack("{s:s,s:b}", "op", "drain", "wait", true);
}

void drain_request(struct call *call, const struct frame *request)
{
    struct host *host = call->host;
    bool off = false, wait = false;
    struct error error;
    if (!field_flag(request->header, "off", &off, &error) ||
        !field_flag(request->header, "wait", &wait, &error)) {
        call_fail(call, &error);
        return;
    }
    if (host->draining == off)
        log_info("%s, at the request of %s", off ? "taking work again" : "draining",
                 access_name(call->caller));
    host->draining = !off;
    heartbeat_changed(host);
    runs_review(host);
    pools_review(host);
    if (off || !wait) {
        run_grant_acknowledge(call);
        return;
    }
    call->abandoned = on_abandoned;
    call->again = ask_again;
    LIST_INSERT_HEAD(&host->drain->waiting, call, in_holder);
}

static void note_claim(struct worker *worker, void *context)
{
    bool *busy = context;
    *busy |= worker->claims.slots > 0 || worker->handover.adopting;
}

void drain_review(struct host *host)
{
    if (LIST_EMPTY(&host->drain->waiting))
        return;
    bool busy = runs_count(host) > 0;
    workers_each(host, note_claim, &busy);
    if (host->draining && busy)
        return;
    for (struct call *call; (call = LIST_FIRST(&host->drain->waiting));) {
        LIST_REMOVE(call, in_holder);
        if (host->draining)
            call_reply(call, NULL, NULL);
        else
            call_refuse(call, ERROR_CONFLICT, "the drain was called off");
    }
}

void drain_open(struct host *host)
{
    host->drain = memory_zeroed(sizeof(*host->drain));
}

void drain_close(struct host *host)
{
    free(host->drain);
}
