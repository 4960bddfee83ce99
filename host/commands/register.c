#include "host/commands/register.h"

#include "common/field.h"
#include "host/base/service.h"
#include "host/engine/handover.h"
#include "host/engine/worker.h"
#include "host/engine/worker_recycle.h"
#include "host/net/connection.h"

#include <string.h>

static struct worker *find_activated(struct host *host, const char *secret, const char *type,
                                     struct error *error)
{
    struct worker *worker = worker_by_secret(host, secret);
    if (!worker || worker->connection ||
        (worker->state != WORKER_STARTING && worker->state != WORKER_AWAY &&
         worker->state != WORKER_RETIRING)) {
        error_set(error, ERROR_DENIED,
                  "no worker is expected with this ROUSE_WORKER; unset it to start one by hand");
        return NULL;
    }
    if (strcmp(type, worker->pool->address.type) != 0) {
        error_set(error, ERROR_DENIED, "this worker was started for type '%s', not '%s'",
                  worker->pool->address.type, type);
        return NULL;
    }
    return worker;
}

static struct worker *admit_by_hand(struct host *host, const json_t *header, const char *type,
                                    struct error *error)
{
    const struct config_service *service = service_find(host, type, error);
    if (!service)
        return NULL;
    const char *application = service->address.application, *program = service->address.service;
    if (!field_text(header, "application", &application, error) ||
        !field_text(header, "service", &program, error))
        return NULL;
    struct address address = service->address;
    address.application = (char *)application;
    address.service = (char *)program;
    return config_resolve(host->config, &address, error)
               ? worker_new_by_hand(work_at(host, &address))
               : NULL;
}

static bool check_user(const struct call *call, const char *type, struct error *error)
{
    const struct config *config = call->host->config;
    const struct config_service *service = config_service(config, type);
    return access_is_admin(config, call->caller) ||
           (service && access_may_serve(config, call->caller, service)) ||
           error_set(error, ERROR_DENIED, "type '%s' does not run as user %s", type,
                     access_name(call->caller));
}

void register_request(struct call *call, const struct frame *request)
{
    const char *type = NULL, *secret = NULL;
    struct worker_terms terms = {.wants_input = true};
    bool rejoins = false;
    const json_t *types = json_object_get(request->header, "types");
    types = json_is_null(types) ? NULL : types;
    struct worker *worker = NULL;
    struct error error;
    if (connection_worker(connection_of(call)))
        error_set(&error, ERROR_CONFLICT, "a worker is already registered on this connection");
    else if (types && !json_is_array(types))
        error_set(&error, ERROR_INVALID, "types must be an array of names");
    else if (field_required_name(request->header, "type", &type, &error) &&
             field_text(request->header, "worker", &secret, &error) &&
             field_flag(request->header, "input", &terms.wants_input, &error) &&
             field_flag(request->header, "offers", &terms.takes_offers, &error) &&
             field_flag(request->header, "grants", &terms.takes_grants, &error) &&
             field_flag(request->header, "rejoins", &rejoins, &error) &&
             (secret || check_user(call, type, &error)))
        worker = secret ? find_activated(call->host, secret, type, &error)
                        : admit_by_hand(call->host, request->header, type, &error);
    if (!worker) {
        call_fail(call, &error);
        return;
    }
    worker_connected(worker, connection_of(call));
    if (worker->state == WORKER_AWAY)
        handover_rejoin(worker, call, json_object_get(request->header, "runs"));
    else
        worker_registered(worker, call, terms, rejoins, types);
}

void register_leave(struct call *call, const struct frame *request)
{
    (void)request;
    struct worker *worker = connection_worker(connection_of(call));
    if (worker)
        worker_recycle_drain(worker);
    call_reply(call, NULL, NULL);
}

void register_pong(struct call *call, const struct frame *request)
{
    (void)request;
    struct worker *worker = connection_worker(connection_of(call));
    if (worker)
        worker_answered_ping(worker);
    call_reply(call, NULL, NULL);
}
