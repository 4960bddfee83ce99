#include "activator/worker_table.h"

#include "activator/admission.h"
#include "activator/orphans.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

void roster_open(struct roster *roster, const struct setup *setup)
{
    *roster = (struct roster){.setup = setup, .deadline = NEVER, .stopping_since = NEVER};
    TAILQ_INIT(&roster->activations);
}

void roster_close(struct roster *roster)
{
    assert(roster_empty(roster));
    map_clear(&roster->by_secret, NULL);
    map_clear(&roster->targets, target_free);
}

bool roster_workers_gone(const struct roster *roster)
{
    return TAILQ_EMPTY(&roster->activations);
}

bool roster_empty(const struct roster *roster)
{
    return roster_workers_gone(roster) && LIST_EMPTY(&roster->templates);
}

struct activation *roster_find(const struct roster *roster, const char *secret)
{
    return map_get(&roster->by_secret, secret);
}

static struct target *target_at(struct roster *roster, const struct address *address,
                                struct error *error)
{
    const struct config_service *service = config_resolve(roster->setup->config, address, error);
    if (!service)
        return NULL;
    char *key = address_key(address);
    struct target *target = map_get(&roster->targets, key);
    if (!target) {
        target = target_new(roster->setup->config, service, address);
        map_put(&roster->targets, key, target);
    }
    free(key);
    return target;
}

void roster_refuse(struct roster *roster, const char *secret, const char *reason)
{
    hostlink_send(roster->setup->link, "exited",
                  json_pack("{s:s,s:o,s:b}", "worker", secret, "reason", text_json(reason),
                            "blameless", true));
}

void roster_activate(struct roster *roster, const char *secret, const struct address *address)
{
    if (roster_find(roster, secret))
        return;
    struct error error;
    struct target *target = target_at(roster, address, &error);
    if (!target) {
        roster_refuse(roster, secret, error.message);
        return;
    }
    struct activation *activation =
        activation_new(roster->setup, &roster->templates, target, secret);
    TAILQ_INSERT_TAIL(&roster->activations, activation, in_roster);
    map_put(&roster->by_secret, secret, activation);
}

static struct activation *find_process(const struct roster *roster, pid_t pid)
{
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        if (activation_has_process(activation) && activation->process.child.pid == pid)
            return activation;
    return NULL;
}

void roster_reaped(struct roster *roster, pid_t pid, int status, int64_t now)
{
    struct activation *activation = find_process(roster, pid);
    if (activation)
        activation_reaped(activation, status, now);
    struct template_process *template = templates_find(&roster->templates, pid);
    if (template)
        template_reaped(template, status, now);
}

void roster_stop(struct roster *roster, int64_t now)
{
    struct template_process *template;
    LIST_FOREACH (template, &roster->templates, in_all) {
        template_dismiss(template, "the daemon stops", now);
        if (roster->stopping_since != NEVER)
            template_kill(template);
    }
    roster->stopping_since = MIN(roster->stopping_since, now);
}

void roster_kill_all(struct roster *roster, const char *reason)
{
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        activation_kill(activation, reason, true);
    roster->deadline = NEVER;
}

static void announce(const char *key, void *value, void *context)
{
    (void)key;
    const struct target *target = value;
    if (target->throttle.state != THROTTLE_OK)
        target_announce(target, context);
}

void roster_announce(struct roster *roster)
{
    map_each(&roster->targets, announce, roster->setup->link);
}

struct change {
    struct roster *roster;
    const char *type;
    int64_t now;
};

static void reset(const char *key, void *value, void *context)
{
    (void)key;
    struct target *target = value;
    const struct change *change = context;
    if (strcmp(target->address.type, change->type) == 0)
        target_reset(target, change->roster->setup->link);
}

void roster_reset(struct roster *roster, const char *type)
{
    map_each(&roster->targets, reset, &(struct change){.roster = roster, .type = type});
}

void roster_recycle(struct roster *roster, const char *type, int64_t now)
{
    struct template_process *template;
    LIST_FOREACH (template, &roster->templates, in_all)
        if (strcmp(template->target->address.type, type) == 0)
            template_dismiss(template, "it was recycled", now);
}

static void reconfigure(const char *key, void *value, void *context)
{
    (void)key;
    struct target *target = value;
    const struct change *change = context;
    const struct setup *setup = change->roster->setup;
    struct error error;
    const struct config_service *service = config_resolve(setup->config, &target->address, &error);
    target_reset(target, setup->link);
    if (!service || !config_same_process(target->service, service))
        template_dismiss(target->template, "its settings have changed", change->now);
    if (service)
        target_configure(target, setup->config, service);
}

void roster_reconfigure(struct roster *roster, int64_t now)
{
    map_each(&roster->targets, reconfigure, &(struct change){.roster = roster, .now = now});
    struct error error;
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        if (activation->state < ACTIVATION_STARTING &&
            !config_resolve(roster->setup->config, &activation->target->address, &error))
            activation_kill(activation, error.message, true);
}

static int64_t enforce_deadline(struct roster *roster, int64_t now)
{
    if (now < roster->deadline)
        return roster->deadline;
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        if (activation->state != ACTIVATION_READY)
            continue;
        activation_kill(activation, "its lease was not renewed in time", true);
        containment_kill_cell(activation->process.cell);
        log_warning("%s: killed worker %d, whose lease was not renewed in time",
                    activation->target->address.type, activation->process.child.pid);
    }
    roster->deadline = NEVER;
    return NEVER;
}

static int64_t enforce_stop(const struct roster *roster, struct activation *activation, int64_t now)
{
    if (roster->stopping_since == NEVER || activation->killed)
        return NEVER;
    int64_t limit = clock_after(roster->stopping_since, activation->target->service->stop_timeout);
    if (activation->state >= ACTIVATION_STARTING && now < limit)
        return limit;
    if (activation_has_process(activation))
        log_warning("%s: killing worker %d, which did not finish within stop_timeout",
                    activation->target->address.type, activation->process.child.pid);
    activation_kill(activation, "the daemon stopped", true);
    return NEVER;
}

static int64_t enforce_timeouts(struct roster *roster, int64_t now)
{
    int64_t next = NEVER;
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        int64_t limit = enforce_stop(roster, activation, now);
        if (now >= activation->due)
            activation_time_out(activation);
        next = MIN(next, MIN(limit, activation->due));
    }
    return next;
}

bool roster_knows(const struct roster *roster, struct roster_others others, pid_t child)
{
    return child == others.host || child == others.janitor || find_process(roster, child) ||
           templates_find(&roster->templates, child);
}

static void follow_forks(struct roster *roster, struct roster_others others, int64_t now)
{
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        if (activation->state == ACTIVATION_FORKING)
            activation_follow(activation, roster_knows(roster, others, activation->forking.pid),
                              now);
}

static struct admission_load count_workers(struct roster *roster)
{
    struct admission_load load = {.max_workers = roster->setup->config->max_workers,
                                  .max_starting = roster->setup->config->max_starting};
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        activation->target->starting = activation->target->serving = 0;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        if (activation->state == ACTIVATION_WAITING || activation->state == ACTIVATION_OVER)
            continue;
        bool starting = activation->state <= ACTIVATION_STARTING;
        bool reaped = activation->state == ACTIVATION_REAPED;
        bool leaving = reaped || activation->retired || activation->killed;
        load.workers++;
        load.starting += starting;
        load.leaving += leaving;
        /* A failed start is not counted until it is finished, and is still the trial till then. */
        activation->target->starting += starting || (reaped && activation->failed_to_start);
        activation->target->serving += !leaving;
    }
    return load;
}

/* The host retires one worker for each `crowded`, as soon as it has one to spare. */
static void ask_for_room(struct roster *roster, bool crowded, int leaving)
{
    if (crowded && (!roster->room_asked || leaving > roster->leaving))
        hostlink_send(roster->setup->link, "crowded", NULL);
    roster->room_asked = crowded;
    roster->leaving = leaving;
}

static bool start_one(struct roster *roster, int64_t now, int64_t *next)
{
    struct admission_load load = count_workers(roster);
    struct admission_candidate *candidates = NULL;
    size_t count = 0;
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        if (activation->state != ACTIVATION_WAITING)
            continue;
        struct target *target = activation->target;
        int64_t again = target_review(target, now);
        *next = MIN(*next, again);
        if (throttle_allows(&target->throttle, target->starting, now))
            *APPEND(candidates, count) = (struct admission_candidate){target->serving, activation};
    }
    const struct admission_candidate *chosen = admission_choose(&load, candidates, count);
    bool found = chosen != NULL;
    ask_for_room(roster, admission_crowded(&load, candidates, count), load.leaving);
    if (found)
        activation_start(chosen->context, now);
    free(candidates);
    return found;
}

static void forget_finished(struct roster *roster)
{
    struct activation *activation = TAILQ_FIRST(&roster->activations);
    while (activation) {
        struct activation *next = TAILQ_NEXT(activation, in_roster);
        if (activation->state == ACTIVATION_OVER) {
            TAILQ_REMOVE(&roster->activations, activation, in_roster);
            map_remove(&roster->by_secret, activation->secret);
            activation_free(activation);
        }
        activation = next;
    }
}

int64_t roster_review(struct roster *roster, struct roster_others others, int64_t now)
{
    int64_t deadline = enforce_deadline(roster, now);
    int64_t next = remains_clear(roster, others, now);
    /* A timeout of either kind fails the starts that wait for the same template. */
    templates_review(&roster->templates, now);
    enforce_timeouts(roster, now);
    follow_forks(roster, others, now);
    /* A fork that has ended lets the next be asked for, which may be earlier in the list. */
    follow_forks(roster, others, now);
    int64_t timeout = enforce_timeouts(roster, now);
    /* One start at a time, with a look at the link and the clock before the next. */
    if (start_one(roster, now, &next))
        next = now;
    forget_finished(roster);
    int64_t for_templates = templates_review(&roster->templates, now);
    return MIN(MIN(next, for_templates), MIN(deadline, timeout));
}
