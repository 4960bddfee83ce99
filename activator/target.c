#include "activator/target.h"

#include "activator/inspection.h"
#include "common/clock.h"
#include "common/duration.h"
#include "common/id.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <sys/param.h>

#define RECHECK_MS 1000

struct target *target_new(const struct config *config, const struct config_service *service,
                          const struct address *address)
{
    struct target *target = memory_zeroed(sizeof(*target));
    target->address = address_copy(address);
    target_configure(target, config, service);
    target->recheck_at = NEVER;
    return target;
}

void target_free(void *target)
{
    struct target *self = target;
    errand_drop(&self->recheck);
    address_clear(&self->address);
    application_clear(&self->application);
    config_free(self->config);
    free(self->reason);
    free(self);
}

void target_configure(struct target *target, const struct config *config,
                      const struct config_service *service)
{
    config_free(target->config);
    target->config = config_ref(config);
    target->service = service;
    application_clear(&target->application);
    target->application = application_locate(config, &target->address);
}

bool target_inspect(const struct target *target, struct errands *errands, struct errand *errand,
                    const char *executable, struct error *error)
{
    const struct inspection inspection = {target->config, target->service, &target->address,
                                          &target->application, executable};
    return errand_start(errands, errand, inspection_work, &inspection, error);
}

void target_reset(struct target *target, struct host_link *link)
{
    bool troubled = target->throttle.state != THROTTLE_OK;
    errand_drop(&target->recheck);
    target->throttle = (struct throttle){0};
    target->recheck_at = NEVER;
    free(target->reason);
    target->reason = NULL;
    if (troubled)
        target_announce(target, link);
}

void target_announce(const struct target *target, struct host_link *link)
{
    if (!address_equal(&target->address, &target->service->address))
        return;
    host_link_send(link, "service",
                   json_pack("{s:s,s:s,s:o}", "type", target->address.type, "state",
                             throttle_state_name(target->throttle.state), "reason",
                             text_json(target->reason)));
}

static void log_failure(const struct target *target, int64_t now)
{
    char text[DURATION_TEXT_SIZE];
    int64_t until = target->throttle.held_until;
    duration_format(until == NEVER ? NEVER : until - now, text);
    if (target->throttle.state == THROTTLE_FAILED)
        log_error("%s: failed (next try: %s): %s", target->address.type, text, target->reason);
    else
        log_warning("%s: did not start (next try: %s): %s", target->address.type, text,
                    target->reason);
}

void target_failed(struct target *target, struct host_link *link, uint64_t round,
                   const char *reason, bool unsound, int64_t now)
{
    if (target->checks || (round != target->round && target->throttle.state != THROTTLE_OK))
        return;
    free(target->reason);
    target->reason = memory_string(reason);
    target->recheck_at = unsound ? now + RECHECK_MS : NEVER;
    target->round++;
    throttle_fail(&target->throttle, &target->service->rapid_fail, now, id_random_number());
    log_failure(target, now);
    target_announce(target, link);
}

void target_succeeded(struct target *target, struct host_link *link, int64_t now)
{
    if (target->throttle.state == THROTTLE_OK)
        return;
    throttle_succeed(&target->throttle, now);
    free(target->reason);
    target->reason = NULL;
    target->recheck_at = NEVER;
    log_info("%s: starts again", target->address.type);
    target_announce(target, link);
}

static void take_recheck(struct target *target, int64_t now)
{
    struct error error;
    char *stamp = inspection_take(&target->recheck, NULL, &error);
    target->recheck_at = stamp ? NEVER : now + RECHECK_MS;
    if (stamp)
        target->throttle.held_until = now;
    free(stamp);
}

int64_t target_review(struct target *target, struct errands *errands, int64_t now)
{
    if (target->recheck.over)
        take_recheck(target, now);
    if (now >= target->throttle.held_until) {
        errand_drop(&target->recheck);
        return NEVER;
    }
    if (now >= target->recheck_at) {
        struct error error;
        bool started = target->recheck.pid || target_inspect(target, errands, &target->recheck,
                                                             target->application.program, &error);
        target->recheck_at = started ? NEVER : now + RECHECK_MS;
    }
    return MIN(target->throttle.held_until, target->recheck_at);
}

void target_rest(struct target *target)
{
    if (target->recheck.pid)
        target->recheck_at = 0;
    errand_drop(&target->recheck);
}
