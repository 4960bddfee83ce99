#include "host/jobs/heartbeat.h"

#include "common/clock.h"
#include "common/location.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/store_client.h"
#include "host/base/timer.h"
#include "host/engine/dead_owners.h"

#include <stdlib.h>
#include <sys/param.h>

#define RETRY_MS 1000

struct heartbeat {
    struct timer *again;
    bool telling, stale, left, namesake;
    /* A daemon of the same name on another computer counts as alive once its heartbeat has moved on
     * from the time that is kept here. */
    json_t *first_seen;
    json_t *dead;
    char *other; /* the name of another machine that is up, or NULL */
};

/* Whether this daemon's entry in the store lasts without being renewed. It does on SQLite: every
 * daemon of that store is on this computer, where its process can be checked, so an idle one need
 * not write. */
static bool is_lasting(const struct host *host)
{
    return !location_is_postgres(host->config->store);
}

static bool is_alive(struct host *host, const char *key, const json_t *namesake)
{
    struct heartbeat *heartbeat = host->heartbeat;
    enum dead_owners_verdict verdict =
        dead_owners_judge(host, json_string_value(json_object_get(namesake, "process")));
    if (verdict == DEAD_OWNERS_GONE)
        json_array_append_new(heartbeat->dead, json_string(key));
    if (verdict != DEAD_OWNERS_UNKNOWN)
        return verdict == DEAD_OWNERS_ALIVE;
    json_t *seen = json_object_get(namesake, "seen"),
           *first = json_object_get(heartbeat->first_seen, key);
    if (!first)
        json_object_set(heartbeat->first_seen, key, seen);
    return first && !json_equal(first, seen);
}

static void examine(struct host *host, json_t *namesakes)
{
    bool found = false;
    const char *key;
    json_t *namesake;
    json_object_foreach (namesakes, key, namesake)
        found |= is_alive(host, key, namesake);
    if (found && !host->heartbeat->namesake)
        log_error("another live daemon is also named \"%s\": give each its own `machine`",
                  host->config->machine);
    host->heartbeat->namesake = found;
}

static void tell(void *context);

static void on_told(struct store_op *op, void *context)
{
    struct host *host = context;
    struct heartbeat *heartbeat = host->heartbeat;
    bool told = op->error.code == ERROR_NONE;
    heartbeat->telling = false;
    if (told) {
        examine(host, op->heartbeat.namesakes);
        heartbeat_note_others(host, op->heartbeat.others);
    }
    int64_t period = host->config->lease / 3;
    if (heartbeat->stale || json_array_size(heartbeat->dead) > 0)
        tell(host);
    else if (!told)
        timer_set(heartbeat->again, MIN(period, RETRY_MS));
    else if (!is_lasting(host) || heartbeat->namesake)
        timer_set(heartbeat->again, period);
}

static void tell(void *context)
{
    struct host *host = context;
    struct heartbeat *heartbeat = host->heartbeat;
    /* After the daemon has said that it is leaving, this timer only wakes the loop, so that the
     * loop can give up on a store that does not answer. */
    timer_set(heartbeat->again, heartbeat->left ? RETRY_MS : NEVER);
    heartbeat->stale = heartbeat->telling;
    if (heartbeat->telling || heartbeat->left)
        return;
    heartbeat->telling = true;
    struct store_op *op = store_op_new(STORE_HEARTBEAT);
    op->heartbeat = (struct store_heartbeat){.process = dead_owners_describe_host(host),
                                             .draining = host->draining,
                                             .lasting = is_lasting(host),
                                             .sole = host->config->sole_machine,
                                             .dead = heartbeat->dead};
    heartbeat->dead = json_array();
    store_client_submit(host, op, on_told, host);
}

void heartbeat_changed(struct host *host)
{
    tell(host);
}

void heartbeat_leave(struct host *host)
{
    if (host->heartbeat->left)
        return;
    host->heartbeat->left = true;
    timer_set(host->heartbeat->again, RETRY_MS);
    if (store_client_trouble(host))
        return;
    struct store_op *op = store_op_new(STORE_HEARTBEAT);
    op->heartbeat.leaving = true;
    store_client_submit(host, op, NULL, NULL);
    store_client_flush(host);
}

bool heartbeat_has_namesake(const struct host *host)
{
    return host->heartbeat->namesake;
}

static bool is_gone(const struct host *host, const json_t *machine)
{
    return dead_owners_judge(host, json_string_value(json_object_get(machine, "process"))) ==
           DEAD_OWNERS_GONE;
}

void heartbeat_note_others(struct host *host, const json_t *others)
{
    const char *up = NULL;
    for (size_t i = 0; !up && i < json_array_size(others); i++)
        if (!is_gone(host, json_array_get(others, i)))
            up = json_string_value(json_object_get(json_array_get(others, i), "machine"));
    if (up && !host->heartbeat->other && host->config->sole_machine)
        log_warning("sole_machine is set, but machine \"%s\" is up: it will not take over this "
                    "machine's instances",
                    up);
    free(host->heartbeat->other);
    host->heartbeat->other = memory_string(up);
}

const char *heartbeat_other_machine(const struct host *host)
{
    return host->heartbeat->other;
}

static void give_state(const struct host *host, json_t *machine)
{
    bool lost = !json_is_true(json_object_get(machine, "live")) || is_gone(host, machine);
    bool draining = json_is_true(json_object_get(machine, "draining"));
    json_object_set_new(machine, "state",
                        json_string(lost       ? "lost"
                                    : draining ? "draining"
                                               : "up"));
    json_object_del(machine, "live");
    json_object_del(machine, "draining");
    json_object_del(machine, "process");
}

static void on_listed(struct store_op *op, void *context)
{
    struct call *call = context;
    if (op->error.code != ERROR_NONE) {
        call_fail(call, &op->error);
        return;
    }
    for (size_t i = 0; i < json_array_size(op->machines.machines); i++)
        give_state(call->host, json_array_get(op->machines.machines, i));
    call_reply_document(call, json_pack("{s:O}", "machines", op->machines.machines));
}

void heartbeat_list_machines(struct call *call, const struct frame *request)
{
    (void)request;
    store_client_submit(call->host, store_op_new(STORE_MACHINES), on_listed, call);
}

void heartbeat_open(struct host *host)
{
    struct heartbeat *heartbeat = host->heartbeat = memory_zeroed(sizeof(*heartbeat));
    heartbeat->again = timer_new(host, tell, host);
    heartbeat->first_seen = json_object();
    heartbeat->dead = json_array();
    tell(host);
}

void heartbeat_close(struct host *host)
{
    timer_free(host->heartbeat->again);
    json_decref(host->heartbeat->first_seen);
    json_decref(host->heartbeat->dead);
    free(host->heartbeat->other);
    free(host->heartbeat);
}
