#include "host/engine/run_mail.h"

#include "host/base/store_client.h"

static void deliver(struct run *run, struct store_signals *signals)
{
    int64_t now = store_client_now(run->host);
    /* A stranded run's mail stays in the store for the next load. */
    for (size_t i = 0; i < signals->mail_count && !run->stranded; i++)
        flow_deliver(run->flow, &signals->mail[i], now);
    if (signals->cancel_now)
        flow_cancel_now(run->flow, now);
    else if (signals->cancel)
        flow_cancel(run->flow, now);
    run->mail.signal = signals->signal;
    run->mail.suspend_asked |= signals->suspend;
    run->mail.unload_asked |= signals->unload;
    run_mark(run);
    if (run->mail.fetch_again || signals->more)
        run_mail_fetch(run);
}

static void on_fetched(struct store_op *op, void *context)
{
    struct run *run = context;
    run->mail.fetching = false;
    if (op->error.code == ERROR_OWNERSHIP_LOST)
        run_stop(run, RELEASE_NONE, NULL);
    else if (op->error.code != ERROR_NONE)
        run_stop(run, RELEASE_CRASH, op->error.message);
    else if (op->signals.terminated)
        run_terminated(run);
    else if (run->state == RUN_LIVE)
        deliver(run, &op->signals);
    run_unref(run);
}

void run_mail_fetch(struct run *run)
{
    run->mail.fetch_again = run->mail.fetching;
    if (run->mail.fetching)
        return;
    run->mail.fetching = true;
    struct store_op *op = store_op_new(STORE_SIGNALS);
    op->signals.row = run->row;
    op->signals.fence = run->fence;
    op->signals.after = run->mail.signal;
    run_submit(run, op, on_fetched, run_ref(run));
}

void run_mail_begin(struct run *run, int64_t signal)
{
    run->mail = (struct run_mail){.signal = signal};
}

void run_mail_notice(struct host *host, const struct store_notice *notice)
{
    struct run *run = run_by_row(host, notice->row);
    if (run && notice->status == INSTANCE_TERMINATED)
        run_terminated(run);
    else if (run)
        run_mail_fetch(run);
    else if (notice->locked || notice->elsewhere)
        store_client_call_others(host);
}

void run_mail_polled(struct host *host, const struct store_held *held)
{
    struct run *run = run_by_row(host, held->row);
    if (run && held->signal > run->mail.signal)
        run_mail_fetch(run);
}
