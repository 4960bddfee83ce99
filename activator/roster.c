#include "activator/roster.h"

#include "activator/admission.h"
#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "common/text.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#define LINGER_WARNING_MS 5000
#define LINGER_LONGEST_GAP_MS 1000

void roster_open(struct roster *roster, const struct activation_setup *setup)
{
    *roster = (struct roster){.setup = *setup, .deadline = NEVER, .stopping_since = NEVER};
    TAILQ_INIT(&roster->activations);
}

void roster_close(struct roster *roster)
{
    assert(roster_empty(roster));
    map_clear(&roster->by_secret, NULL);
    map_clear(&roster->targets, target_free);
}

bool roster_empty(const struct roster *roster)
{
    return TAILQ_EMPTY(&roster->activations);
}

struct activation *roster_find(const struct roster *roster, const char *secret)
{
    return map_get(&roster->by_secret, secret);
}

static struct target *target_at(struct roster *roster, const struct address *address,
                                struct error *error)
{
    const struct config_service *service = config_resolve(roster->setup.config, address, error);
    if (!service)
        return NULL;
    char *key = address_key(address);
    struct target *target = map_get(&roster->targets, key);
    if (!target) {
        target = target_new(roster->setup.config, service, address);
        map_put(&roster->targets, key, target);
    }
    free(key);
    return target;
}

void roster_refuse(struct roster *roster, const char *secret, const char *reason)
{
    hostlink_send(roster->setup.link, "exited",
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
    struct activation *activation = activation_new(&roster->setup, target, secret);
    TAILQ_INSERT_TAIL(&roster->activations, activation, in_roster);
    map_put(&roster->by_secret, secret, activation);
}

static struct activation *find_process(const struct roster *roster, pid_t pid)
{
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        if (activation_has_process(activation) && activation->process.pid == pid)
            return activation;
    return NULL;
}

void roster_reaped(struct roster *roster, pid_t pid, int status, int64_t now)
{
    struct activation *activation = find_process(roster, pid);
    if (activation)
        activation_reaped(activation, status, now);
}

void roster_stop(struct roster *roster, int64_t now)
{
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
    map_each(&roster->targets, announce, roster->setup.link);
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
        containment_kill_cell(activation->cell);
        log_warning("%s: killed worker %d, whose lease was not renewed in time",
                    activation->target->address.type, activation->process.pid);
    }
    roster->deadline = NEVER;
    return NEVER;
}

static int64_t enforce_stop(const struct roster *roster, struct activation *activation, int64_t now)
{
    if (roster->stopping_since == NEVER || activation->killed)
        return NEVER;
    int64_t limit = clock_after(roster->stopping_since, activation->target->service->stop_timeout);
    if (activation->state != ACTIVATION_WAITING && now < limit)
        return limit;
    if (activation_has_process(activation))
        log_warning("%s: killing worker %d, which did not finish within stop_timeout",
                    activation->target->address.type, activation->process.pid);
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

struct family {
    const struct roster *roster;
    pid_t host;
};

static bool is_family(pid_t child, void *context)
{
    const struct family *family = context;
    return child == family->host || find_process(family->roster, child);
}

/* The last descendant's SIGCHLD usually comes first, but a cgroup may empty a moment after it. */
static int64_t linger(struct activation *activation, int64_t now)
{
    int64_t waited = now - activation->reaped_at;
    if (waited >= LINGER_WARNING_MS && !activation->lingering) {
        log_warning("%s: worker %d left processes that will not die; its instances wait for them",
                    activation->target->address.type, activation->process.pid);
        activation->lingering = true;
    }
    return now + MIN(waited / 2 + 1, LINGER_LONGEST_GAP_MS);
}

static int64_t finish_reaped(struct roster *roster, pid_t host, int64_t now)
{
    struct family family = {.roster = roster, .host = host};
    bool swept = false, no_orphans = false;
    int64_t next = NEVER;
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        if (activation->state != ACTIVATION_REAPED)
            continue;
        if (!swept)
            no_orphans = containment_kill_orphans(roster->setup.containment, is_family, &family);
        swept = true;
        if (no_orphans && containment_remove_cell(activation->cell)) {
            activation_finish(activation, now);
        } else {
            int64_t again = linger(activation, now);
            next = MIN(next, again);
        }
    }
    return next;
}

static struct admission_load count_workers(struct roster *roster)
{
    struct admission_load load = {.max_workers = roster->setup.config->max_workers,
                                  .max_starting = roster->setup.config->max_starting};
    struct activation *activation;
    TAILQ_FOREACH (activation, &roster->activations, in_roster)
        activation->target->starting = activation->target->serving = 0;
    TAILQ_FOREACH (activation, &roster->activations, in_roster) {
        if (activation->state == ACTIVATION_WAITING || activation->state == ACTIVATION_OVER)
            continue;
        bool starting = activation->state == ACTIVATION_STARTING;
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
        hostlink_send(roster->setup.link, "crowded", NULL);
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

int64_t roster_review(struct roster *roster, pid_t host, int64_t now)
{
    int64_t deadline = enforce_deadline(roster, now);
    int64_t timeout = enforce_timeouts(roster, now);
    int64_t next = finish_reaped(roster, host, now);
    /* One start at a time, with a look at the link and the clock before the next. */
    if (start_one(roster, now, &next))
        next = now;
    forget_finished(roster);
    return MIN(next, MIN(deadline, timeout));
}
