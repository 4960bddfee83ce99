#include "host/engine/run_fetch.h"

#include "host/base/store_client.h"

static void on_fetched(struct store_op *op, void *context)
{
    struct run *run = context;
    struct store_fetch *fetch = &op->fetch;
    run->fetching = false;
    if (op->error.code == ERROR_OWNERSHIP_LOST) {
        run_stop(run, RELEASE_NONE, NULL);
    } else if (op->error.code != ERROR_NONE) {
        run_stop(run, RELEASE_CRASH, op->error.message);
    } else if (run->state == RUN_LIVE) {
        flow_supply(run->flow, fetch->wants, fetch->supplies, fetch->supply_count,
                    store_client_now(run->host));
        run_mark(run);
    }
    run_unref(run);
}

void run_fetch(struct run *run)
{
    if (run->fetching || !flow_waits_for_store(run->flow))
        return;
    run->fetching = true;
    struct store_op *op = store_op_new(STORE_FETCH);
    op->fetch.row = run->row;
    op->fetch.fence = run->fence;
    op->fetch.wants = flow_wants(run->flow, &op->fetch.want_count);
    run_submit(run, op, on_fetched, run_ref(run));
}
