/* A plan is a schedule as the host works with it, whether a config has it or it was added at run
 * time. */
#pragma once

#include "common/cron.h"
#include "host/base/context.h"
#include "host/store/operation.h"

struct plan {
    const struct config_service *service;
    struct config_schedule keys;
    struct cron cron;
    json_t *definition; /* of an added one, which `keys` points into; else NULL */
};

/* The plan borrows all that it is given. */
struct plan plan_of_config(const struct config_service *service,
                           const struct config_schedule *keys);

/* Finds the service's schedule of that name in the config, or returns NULL. */
const struct config_schedule *plan_find_keys(const struct config_service *service,
                                             const char *name);

/* The same from the store's text. Clear the plan afterwards. A definition that cannot be read gives
 * a plan that has no times. `service` may be NULL, for a plan that is only to be described. */
struct plan plan_of_definition(const struct config_service *service, const char *name,
                               const char *definition);
void plan_clear(struct plan *plan);

/* Checks the keys in a request to add a schedule, and fills in what the store needs of them. */
bool plan_define(const json_t *request, int64_t now, struct store_change_schedule *add,
                 struct error *error);

int64_t plan_next(const struct plan *plan, int64_t after);

/* With `jitter`, the job gets a random delay. */
struct store_job plan_job(const struct plan *plan, bool jitter);

/* Returns the operation that deals with the times after `through`, of which `next` is the first. */
struct store_op *plan_fire(struct host *host, const struct plan *plan, int64_t through,
                           int64_t next);
void plan_log_fired(const struct store_fire *fire);

/* Returns the store's text for the present rules of a zone, as a new string. The store calls the
 * local zone "". */
char *plan_zone_rules(const char *zone);
