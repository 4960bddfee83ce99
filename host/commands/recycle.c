#include "host/commands/recycle.h"

#include "common/field.h"
#include "host/base/service.h"
#include "host/engine/run_grant.h"
#include "host/engine/worker_recycle.h"
#include "host/net/activator_link.h"

/* Finds the first type of the service that the request names. If the request is bad, it ends the
 * call and returns NULL. */
static const struct config_service *find_service(struct call *call, const struct frame *request)
{
    const char *type = NULL;
    const struct config_service *service = NULL;
    struct error error;
    if (field_required_name(request->header, "type", &type, &error) &&
        (service = service_find(call->host, type, &error)))
        return config_first_type(service);
    call_fail(call, &error);
    return NULL;
}

static bool belongs(const struct pool *pool, const struct config_service *first)
{
    const struct config_service *service = config_service(pool->host->config, pool->address.type);
    return service && config_first_type(service) == first;
}

/* Passes the command on to the activator, and has the types tried again that the workers lack. */
static void start_afresh(struct host *host, const struct config_service *first, const char *op)
{
    for (size_t i = 0; i < config_type_count(first); i++)
        activator_link_send(host, op, json_pack("{s:s}", "type", first[i].address.type));
    for (struct work *work = works_first(host); work; work = TAILQ_NEXT(work, in_all))
        if (belongs(work->pool, first))
            work_retry(work);
}

void recycle_request(struct call *call, const struct frame *request)
{
    bool now = false;
    struct error error;
    if (!field_flag(request->header, "now", &now, &error)) {
        call_fail(call, &error);
        return;
    }
    const struct config_service *first = find_service(call, request);
    if (!first)
        return;
    start_afresh(call->host, first, "recycle");
    for (struct pool *pool = pools_first(call->host); pool; pool = TAILQ_NEXT(pool, in_all))
        if (belongs(pool, first))
            (now ? worker_recycle_pool_now : worker_recycle_pool)(pool);
    run_grant_acknowledge(call);
}

void recycle_reset(struct call *call, const struct frame *request)
{
    const struct config_service *first = find_service(call, request);
    if (!first)
        return;
    start_afresh(call->host, first, "reset");
    service_set_state(call->host, first->address.type, "ok", NULL);
    call_reply(call, NULL, NULL);
}
