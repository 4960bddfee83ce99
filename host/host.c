#include "host/host.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/log_quota.h"
#include "common/memory.h"
#include "common/zone.h"
#include "host/activator_messages.h"
#include "host/base/budget.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/base/tokens.h"
#include "host/commands/advance.h"
#include "host/commands/ask.h"
#include "host/commands/backup.h"
#include "host/commands/check.h"
#include "host/commands/drain.h"
#include "host/commands/program_changes.h"
#include "host/commands/reload.h"
#include "host/commands/restart.h"
#include "host/commands/status.h"
#include "host/commands/wait.h"
#include "host/engine/check_worker.h"
#include "host/engine/dead_owners.h"
#include "host/engine/handover.h"
#include "host/engine/lease.h"
#include "host/engine/own_socket.h"
#include "host/engine/poll.h"
#include "host/engine/pool.h"
#include "host/engine/run.h"
#include "host/engine/run_grant.h"
#include "host/engine/run_log.h"
#include "host/engine/worker.h"
#include "host/engine/worker_fairness.h"
#include "host/events.h"
#include "host/http/http.h"
#include "host/jobs/added_schedules.h"
#include "host/jobs/backlog_history.h"
#include "host/jobs/folder_cleanup.h"
#include "host/jobs/heartbeat.h"
#include "host/jobs/purge.h"
#include "host/jobs/schedule.h"
#include "host/jobs/sources.h"
#include "host/jobs/test_clock.h"
#include "host/net/activator_link.h"
#include "host/net/channel.h"
#include "host/net/connection.h"
#include "host/net/connection_limit.h"
#include "host/succession.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define LOG_RETRY_MS 100

static struct event_base *new_loop(void)
{
    struct event_config *options = event_config_new();
    /* The coarse clock that libevent prefers would fire timers up to 4 ms early. */
    event_config_set_flag(options, EVENT_BASE_FLAG_PRECISE_TIMER | EVENT_BASE_FLAG_NOLOCK);
    struct event_base *base = event_base_new_with_config(options);
    event_config_free(options);
    return base;
}

/* The parts are opened in this order before the sockets are served. They are closed in the reverse
 * order after the sockets have closed. */
static const struct {
    void (*open)(struct host *host);
    void (*close)(struct host *host);
} parts[] = {
    {connection_limit_open, connection_limit_close},
    {services_open, services_close},
    {pools_open, pools_close},
    {workers_open, workers_close},
    {worker_fairness_open, worker_fairness_close},
    {runs_open, runs_close},
    {run_grants_open, run_grants_close},
    {run_log_open, run_log_close},
    {wait_open, wait_close},
    {asks_open, asks_close},
    {status_open, status_close},
    {backlog_history_open, backlog_history_close},
    {reload_open, reload_close},
    {program_changes_open, program_changes_close},
    {restart_open, restart_close},
    {drain_open, drain_close},
    {advance_open, advance_close},
    {folder_cleanup_open, folder_cleanup_close},
    {lease_open, lease_close},
    {dead_owners_open, dead_owners_close},
    {backup_open, backup_close},
    {check_workers_open, check_workers_close},
    {checks_open, checks_close},
    {purge_open, purge_close},
    {sources_open, sources_close},
    {schedule_open, schedule_close},
    {added_schedules_open, added_schedules_close},
    {handover_open, handover_close},
    {heartbeat_open, heartbeat_close},
};

static void open_parts(struct host *host, const struct host_setup *setup)
{
    struct carry *carry = carry_receive(setup->carry_in);
    succession_take_state(host, carry);
    channels_open(host);
    own_socket_open(host, setup->socket);
    activator_link_open(host, setup->link, setup->unread, activator_messages_handle);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        parts[i].open(host);
    /* The survivors' owners are taken over before the poll can reclaim them as expired. */
    worker_adopt_all(host, setup->survivors, setup->crashed);
    tokens_open(host, &events_of_tokens);
    poll_open(host, &events_of_poll);
    connections_open(host, setup->socket, &events_of_connections);
    http_open(host, setup->status_socket, host->config->listen ? setup->tcp_socket : -1);
    succession_take_clients(host, carry);
    carry_free(carry);
}

static void close_parts(struct host *host)
{
    http_close(host);
    channels_close(host);
    connections_close(host);
    http_free(host);
    poll_close(host);
    tokens_close(host);
    for (size_t i = COUNT_OF(parts); i-- > 0;)
        parts[i].close(host);
    store_client_close(host);
    own_socket_close(host);
    log_quota_review(NEVER);
}

static void settle(struct host *host)
{
    do {
        while (runs_settle(host) || pools_settle(host) || budget_settle(host))
            continue;
        drain_review(host);
        checks_review(host);
        store_client_flush(host);
    } while (channels_flush(host) || budget_settle(host) || advance_review(host));
}

static void announce_store(struct host *host)
{
    if (host->store_known || store_client_trouble(host))
        return;
    host->store_known = true;
    activator_link_send(host, "store_found", NULL);
}

static void wake(void *context)
{
    (void)context;
}

static void tend_log(struct timer *retry)
{
    int64_t now = clock_monotonic(), due = log_quota_review(now);
    if (log_flush())
        timer_set(retry, LOG_RETRY_MS);
    else if (due != NEVER && !timer_pending(retry))
        timer_set(retry, due - now);
}

static void serve(struct host *host, int carry_out, struct timer *log_retry)
{
    for (;;) {
        announce_store(host);
        settle(host);
        if (host->handing_over && succession_review(host, carry_out)) {
            /* Nothing is closed in the usual way, because the workers' owners must stay in the
             * store. */
            log_quota_review(NEVER);
            log_flush();
            _exit(HOST_EXIT_HANDED_OVER);
        }
        if (!host->handing_over && host->stopping && workers_count(host) == 0) {
            /* From here on requests are refused, so nothing new joins the store's queue. */
            host->done = true;
            heartbeat_leave(host);
            if (!store_client_busy(host))
                return;
            if (store_client_trouble(host)) {
                log_warning("stopping without the store; the next start recovers what was held");
                _exit(EXIT_SUCCESS);
            }
        }
        tend_log(log_retry);
        event_base_loop(host->base, EVLOOP_ONCE);
    }
}

int host_main(const struct host_setup *setup)
{
    log_open("host");
    zone_prepare();
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    struct host host = {.config = config_ref(setup->config),
                        .activator = setup->activator,
                        .store_known = setup->store_known,
                        .restart_failure = setup->restart_failure,
                        .skip_time = setup->skip_time,
                        .manual_clock = setup->manual_clock,
                        .replay_always = setup->replay_always};
    host.base = new_loop();
    if (!host.base) {
        log_error("cannot make an event loop");
        return EXIT_FAILURE;
    }

    budget_open(&host);
    struct error error;
    if (host.manual_clock)
        test_clock_hold();
    bool opened =
        store_client_open(&host, host.skip_time || host.manual_clock ? test_clock_now : NULL,
                          &events_of_store, &error);
    if (opened) {
        open_parts(&host, setup);
        announce_store(&host);
        activator_link_send(&host, "up", NULL);
        struct timer *log_retry = timer_new(&host, wake, NULL);
        serve(&host, setup->carry_out, log_retry);
        timer_free(log_retry);
        close_parts(&host);
    } else {
        log_error("%s", error.message);
    }
    budget_close(&host);
    event_base_free(host.base);
    config_free(host.config);
    return opened ? EXIT_SUCCESS : HOST_EXIT_REFUSED;
}
