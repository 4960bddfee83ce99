#include "host/commands/status_json.h"

#include "common/location.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/engine/worker.h"
#include "host/jobs/heartbeat.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static json_int_t count_of(const struct status_json_facts *facts, const char *type,
                           const char *what)
{
    return json_integer_value(json_object_get(json_object_get(facts->counts, type), what));
}

static json_t *backlog_age(const struct host *host, const struct status_json_facts *facts,
                           const char *type)
{
    json_int_t oldest = count_of(facts, type, "oldest");
    json_int_t seconds = (store_client_now(host) - oldest) / 1000;
    return oldest > 0 ? json_integer(MAX(seconds, 0)) : json_null();
}

static json_t *describe_service(const struct host *host, const struct status_json_facts *facts,
                                const char *type)
{
    static const char *const states[] = {
        [SERVICE_OK] = "dormant", [SERVICE_BACKOFF] = "backoff", [SERVICE_FAILED] = "failed"};
    const struct service_record *record = service_record(host, type);
    const struct counters *counters = &record->counters;
    json_int_t crashes = counters->run_crashes + counters->worker_crashes;
    return json_pack(
        "{s:s,s:s,s:o,s:I,s:o,s:I,s:I,s:I,s:I,s:I,s:I,s:o,s:[]}", "type", type, "state",
        states[record->trouble], "reason", text_json(record->reason), "runnable",
        count_of(facts, type, "runnable"), "backlog_age", backlog_age(host, facts, type),
        "suspended", count_of(facts, type, "suspended"), "activations",
        (json_int_t)record->activations, "steps", (json_int_t)counters->tries.count, "completed",
        (json_int_t)counters->completed, "failed", (json_int_t)counters->failed, "crashes", crashes,
        "notes", record->notes ? json_copy(record->notes) : json_array(), "workers");
}

static void add_worker(json_t *service, const struct worker *worker)
{
    if (!service || worker->state == WORKER_GONE)
        return;
    const char *state = json_string_value(json_object_get(service, "state"));
    bool starting = worker->state == WORKER_STARTING;
    if (strcmp(state, "dormant") == 0 || (!starting && strcmp(state, "starting") == 0))
        json_object_set_new(service, "state", json_string(starting ? "starting" : "active"));
    if (worker->pid > 0)
        json_array_append_new(json_object_get(service, "workers"),
                              json_pack("{s:i,s:s?,s:i}", "pid", worker->pid, "owner",
                                        worker->lease.owner[0] ? worker->lease.owner : NULL,
                                        "running", worker->slots.running));
}

static void add_pool(json_t *service, json_t *unresolved, const struct pool *pool)
{
    const struct worker *worker;
    TAILQ_FOREACH (worker, &pool->workers, in_pool)
        add_worker(service, worker);
    if (!pool->resolves)
        json_array_append_new(unresolved,
                              json_pack("{s:o,s:o}", "address", address_json(&pool->address),
                                        "reason", text_json(pool->problem)));
    if (json_is_null(json_object_get(service, "reason")))
        json_object_set_new(service, "reason", text_json(pool->problem));
}

static json_t *describe_store(const struct config *config)
{
    char *shown = location_shown(config->store);
    json_t *json = text_json(shown);
    free(shown);
    return json;
}

json_t *status_json(const struct host *host, const struct status_json_facts *facts,
                    const struct caller *caller)
{
    const struct config *config = host->config;
    json_t *services = json_array(), *by_type = json_object(), *unresolved = json_array();
    for (size_t i = 0; i < config->service_count; i++) {
        const char *type = config->services[i].address.type;
        if (!access_may_use(config, caller, type))
            continue;
        json_t *service = describe_service(host, facts, type);
        json_object_set(by_type, type, service);
        json_array_append_new(services, service);
    }
    for (struct pool *pool = pools_first(host); pool; pool = TAILQ_NEXT(pool, in_all))
        if (access_may_use(config, caller, pool->address.type))
            add_pool(json_object_get(by_type, pool->address.type), unresolved, pool);
    json_decref(by_type);
    return json_pack("{s:s,s:s,s:i,s:i,s:o,s:o,s:b,s:o,s:o}", "machine", config->machine, "version",
                     ROUSE_RELEASE, "activator_pid", host->activator, "host_pid", getpid(), "store",
                     describe_store(config), "store_trouble", text_json(facts->trouble), "draining",
                     host->draining, "services", services, "unresolved", unresolved);
}

/* Takes `what`. */
static void add_problem(json_t *problems, char *what, const char *cause)
{
    char *text = memory_format("%s%s%s", what, cause ? ": " : "", cause ? cause : "");
    json_array_append_new(problems, text_json(text));
    free(text);
    free(what);
}

static void add_service_problems(json_t *problems, const struct host *host,
                                 const struct status_json_facts *facts, const char *type,
                                 bool trusted)
{
    const struct service_record *record = service_record(host, type);
    if (record->trouble == SERVICE_FAILED)
        add_problem(problems, memory_format("service '%s' has failed", type),
                    trusted ? record->reason : NULL);
    json_int_t suspended = count_of(facts, type, "suspended");
    if (suspended > 0)
        add_problem(problems,
                    memory_format("service '%s' has %lld suspended instance%s", type, suspended,
                                  suspended == 1 ? "" : "s"),
                    NULL);
}

json_t *status_json_health(const struct host *host, const struct status_json_facts *facts,
                           const char *only, const struct caller *caller)
{
    const struct config *config = host->config;
    json_t *problems = json_array();
    if (facts->trouble)
        add_problem(problems, memory_string("the store cannot commit"),
                    access_is_admin(config, caller) ? facts->trouble : NULL);
    if (heartbeat_has_namesake(host))
        add_problem(problems, memory_string("another live daemon has this machine's name"), NULL);
    for (size_t i = 0; i < config->service_count; i++) {
        const char *type = config->services[i].address.type;
        if (!only || strcmp(only, type) == 0)
            add_service_problems(problems, host, facts, type, access_may_use(config, caller, type));
    }
    bool down = facts->trouble || (only && service_record(host, only)->trouble == SERVICE_FAILED);
    const char *unless_down = json_array_size(problems) > 0 ? "degraded" : "ok";
    return json_pack("{s:s,s:o}", "status", down ? "down" : unless_down, "problems", problems);
}
