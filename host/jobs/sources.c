#include "host/jobs/sources.h"

#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"

#include <stdlib.h>

#define ROUND_GAP_MS 3600000
#define BATCH_GAP_MS 50

struct sources {
    struct timer *timer;
};

static void on_told(struct store_op *op, void *context)
{
    struct host *host = context;
    bool failed = op->error.code != ERROR_NONE;
    if ((failed || op->sources.any) && !timer_pending(host->sources->timer))
        timer_set(host->sources->timer, !failed && op->sources.more ? BATCH_GAP_MS : ROUND_GAP_MS);
}

static void tell(void *context)
{
    struct host *host = context;
    if (host->stopping)
        return;
    struct store_op *op = store_op_new(STORE_SOURCES);
    struct store_sources *sources = &op->sources;
    for (size_t i = 0; i < host->config->service_count; i++) {
        const struct config_service *service = &host->config->services[i];
        for (size_t j = 0; j < service->webhooks.count; j++)
            *APPEND(sources->webhooks, sources->webhook_count) =
                memory_format("%s/%s", service->address.type, service->webhooks.items[j].name);
        if (service->paths.count > 0)
            *APPEND(sources->watched, sources->watched_count) =
                memory_string(service->address.type);
    }
    store_client_submit(host, op, on_told, host);
}

void sources_reconfigure(struct host *host)
{
    timer_set(host->sources->timer, 0);
}

void sources_open(struct host *host)
{
    host->sources = memory_zeroed(sizeof(*host->sources));
    host->sources->timer = timer_new(host, tell, host);
    sources_reconfigure(host);
}

void sources_close(struct host *host)
{
    timer_free(host->sources->timer);
    free(host->sources);
}
