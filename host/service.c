#include "host/service.h"

#include "common/map.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

struct services {
    struct map by_type;
};

const struct config_service *service_find(const struct host *host, const char *type,
                                          struct error *error)
{
    const struct config *config = host->config;
    const struct config_service *service = config_service(config, type);
    if (service)
        return service;
    const char **types = memory_zeroed((config->service_count + 1) * sizeof(*types));
    for (size_t i = 0; i < config->service_count; i++)
        types[i] = config->services[i].address.type;
    const char *nearest = text_nearest(type, types, config->service_count);
    free((void *)types);
    if (nearest)
        error_set(error, ERROR_NOT_FOUND, "no service type '%s'; did you mean '%s'?", type,
                  nearest);
    else
        error_set(error, ERROR_NOT_FOUND, "no service type '%s' in %s", type, config->path);
    return NULL;
}

const struct service_record *service_record(const struct host *host, const char *type)
{
    static const struct service_record untouched;
    const struct service_record *record = map_get(&host->services->by_type, type);
    return record ? record : &untouched;
}

static struct service_record *touch(struct host *host, const char *type)
{
    struct service_record *record = map_get(&host->services->by_type, type);
    if (!record) {
        record = memory_zeroed(sizeof(*record));
        map_put(&host->services->by_type, type, record);
    }
    return record;
}

void service_set_state(struct host *host, const char *type, const char *state, const char *reason)
{
    struct service_record *record = touch(host, type);
    record->trouble = strcmp(state, "failed") == 0    ? SERVICE_FAILED
                      : strcmp(state, "backoff") == 0 ? SERVICE_BACKOFF
                                                      : SERVICE_OK;
    free(record->reason);
    record->reason = record->trouble == SERVICE_OK ? NULL : memory_string(reason);
}

void service_count_activation(struct host *host, const char *type)
{
    touch(host, type)->activations++;
}

static void release(void *context)
{
    struct service_record *record = context;
    free(record->reason);
    free(record);
}

void services_open(struct host *host)
{
    host->services = memory_zeroed(sizeof(*host->services));
}

void services_close(struct host *host)
{
    map_clear(&host->services->by_type, release);
    free(host->services);
}
