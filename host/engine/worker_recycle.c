#include "host/engine/worker_recycle.h"

#include "common/clock.h"
#include "common/field.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/service.h"
#include "host/base/timer.h"
#include "host/net/activator_link.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void dismiss(struct worker *worker, const char *why)
{
    if (worker->term != WORKER_SERVING || worker_by_hand(worker))
        return;
    log_debug("%s: replacing worker %d: %s", worker->pool->address.type, worker->pid, why);
    worker->term = WORKER_OUTGOING;
    pool_mark(worker->pool);
}

int worker_recycle_runs_left(const struct worker *worker)
{
    int most = worker->pool->service->recycle_runs;
    return most && !worker_by_hand(worker) ? most - (int)worker->runs_begun - worker->reserved
                                           : INT_MAX;
}

static void check_due(struct worker *worker)
{
    const struct config_service *service = worker->pool->service;
    int64_t left =
        timer_delay(clock_after(worker->ready_at, service->recycle_after), clock_monotonic());
    if (service->recycle_runs && worker->runs_begun >= service->recycle_runs)
        dismiss(worker, "recycle_runs");
    else if (left <= 0)
        dismiss(worker, "recycle_after");
    else if (left != NEVER || timer_pending(worker->age))
        timer_set(worker->age, left);
}

static struct worker *find(const struct pool *pool, enum worker_term term, bool newcomer)
{
    struct worker *worker;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        if (worker->state == WORKER_READY && worker->term == term && worker->newcomer >= newcomer)
            return worker;
    return NULL;
}

void worker_recycle_review(struct pool *pool)
{
    for (struct worker *new, *old; (new = find(pool, WORKER_SERVING, true));) {
        new->newcomer = false;
        if ((old = find(pool, WORKER_OUTGOING, false))) {
            /* Being replaced is not work: it must not keep an idle service from going dormant. */
            if (old->running == 0)
                new->idle_since = old->idle_since;
            worker_see_out(old);
        }
    }
    struct worker *worker;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        if (worker->state == WORKER_READY && !pool->resolves)
            worker_see_out(worker);
        else if (worker->state == WORKER_READY && worker->term == WORKER_SERVING)
            check_due(worker);
}

void worker_recycle_pool(struct pool *pool)
{
    struct worker *worker;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        /* One that has no process yet will be started as things are then. */
        if (worker->pid > 0)
            dismiss(worker, "its program or settings may have changed");
}

static int64_t resident_bytes(pid_t pid)
{
    char *path = memory_format("/proc/%d/statm", pid);
    FILE *file = fopen(path, "re");
    free(path);
    char line[128];
    const char *second = file && fgets(line, sizeof(line), file) ? strchr(line, ' ') : NULL;
    if (file)
        (void)fclose(file);
    return second ? strtoll(second, NULL, 10) * getpagesize() : 0;
}

static void weigh(struct worker *worker, void *context)
{
    (void)context;
    int64_t most = worker->pool->service->recycle_memory;
    /* Replacing one that is too big before it has done anything would never end. */
    if (most && worker->state == WORKER_READY && worker->runs_begun > 0 &&
        resident_bytes(worker->pid) > most)
        dismiss(worker, "recycle_memory");
}

void worker_recycle_weigh(struct host *host)
{
    workers_each(host, weigh, NULL);
}

/* Passes the command on. NULL once the call has been refused. */
static const char *tell_activator(struct call *call, const struct frame *request, const char *op)
{
    const char *type = NULL;
    struct error error;
    if (!field_required_name(request->header, "type", &type, &error) ||
        !service_find(call->host, type, &error)) {
        call_fail(call, &error);
        return NULL;
    }
    activator_link_send(call->host, op, json_pack("{s:s}", "type", type));
    return type;
}

void recycle_request(struct call *call, const struct frame *request)
{
    const char *type = tell_activator(call, request, "recycle");
    if (!type)
        return;
    for (struct pool *pool = pools_first(call->host); pool; pool = TAILQ_NEXT(pool, in_all))
        if (strcmp(pool->address.type, type) == 0)
            worker_recycle_pool(pool);
    call_reply(call, NULL, NULL);
}

void recycle_reset(struct call *call, const struct frame *request)
{
    const char *type = tell_activator(call, request, "reset");
    if (!type)
        return;
    service_set_state(call->host, type, "ok", NULL);
    call_reply(call, NULL, NULL);
}
