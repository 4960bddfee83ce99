/* What the host knows of each service type beyond its config: how its starts have been going. A
 * type that has never been activated costs nothing here. */
#pragma once

#include "common/instance.h"
#include "host/base/access.h"
#include "host/base/context.h"
#include "host/base/counters.h"

enum service_trouble {
    SERVICE_OK,
    SERVICE_BACKOFF,
    SERVICE_FAILED,
};

struct service_record {
    enum service_trouble trouble;
    char *reason;
    int64_t activations;
    struct counters counters;
    json_t *notes; /* an array of what the activator could not apply, or NULL */
};

void services_open(struct host *host);
void services_close(struct host *host);

/* NULL with ERROR_NOT_FOUND, and the nearest declared type, if `type` is not declared. */
const struct config_service *service_find(const struct host *host, const char *type,
                                          struct error *error);

/* Give a new instance its type's configured address, if the caller may use that type. */
bool service_address_start(const struct host *host, const struct caller *caller,
                           struct start *start, struct error *error);
bool service_address_send(const struct host *host, const struct caller *caller, struct send *send,
                          struct error *error);

/* Never NULL. */
const struct service_record *service_record(const struct host *host, const char *type);

/* To add to. It lasts as long as the host. */
struct counters *service_counters(struct host *host, const char *type);

/* `state` is as the activator names it. */
void service_set_state(struct host *host, const char *type, const char *state, const char *reason);
void service_note(struct host *host, const char *type, const char *text);
void services_forget_notes(struct host *host);
void service_count_activation(struct host *host, const char *type);
