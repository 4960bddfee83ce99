#include "host/store/rules/caps.h"

#include "common/clock.h"
#include "host/store/rules/machine.h"

#include <string.h>
#include <sys/param.h>

/* After a collision, this many batches lock all caps at once. Machines that keep sharing several
 * capped types thus repeat few of their batches. */
#define BATCHES_TOGETHER 32

struct caps {
    int64_t max_running, max_instances, rate_count, rate_interval, begun, ended;
};

static void forget(struct transaction *tx, const char *type)
{
    sql_run(tx, SQL_CAPS_DELETE, VALUES(sql_text(type)));
    sql_run(tx, SQL_BEGINNINGS_DELETE, VALUES(sql_text(type)));
}

/* The tallies survive a restart and a changed cap, so instances are counted only when a type gets
 * its first cap. */
static void put(struct transaction *tx, const struct store_caps *caps, bool known)
{
    struct value type = sql_text(caps->type);
    sql_run(tx, SQL_CAPS_PUT,
            VALUES(type, sql_text(tx->machine), sql_integer(caps->max_running),
                   sql_integer(caps->max_instances), sql_integer(caps->rate_count),
                   sql_integer(caps->rate_interval)));
    if (!known)
        sql_run(tx, SQL_CAPS_COUNT, VALUES(type));
}

void caps_replace(struct transaction *tx, const struct store_caps *caps, size_t count)
{
    json_t *before = sql_pairs(tx, SQL_CAPS_TYPES, NO_VALUES);
    for (size_t i = 0; i < count; i++) {
        bool known = json_object_del(before, caps[i].type) == 0;
        if (caps[i].max_running || caps[i].max_instances || caps[i].rate_count)
            put(tx, &caps[i], known);
        else if (known)
            forget(tx, caps[i].type);
    }
    bool shared = machine_has_peers(tx);
    const char *type;
    json_t *machine;
    json_object_foreach (before, type, machine)
        if (!shared && strcmp(json_string_value(machine), tx->machine) == 0)
            forget(tx, type);
    json_decref(before);
    caps_changed(tx);
}

void caps_changed(struct transaction *tx)
{
    tx->caps.known = false;
    tx->caps.asked = 0;
}

/* A store with no cap and no pause pays for one query in a transaction. */
static const struct caps_seen *seen(struct transaction *tx)
{
    const struct value *row = tx->caps.known ? NULL : sql_query(tx, SQL_CAPS_ANY, NO_VALUES);
    if (row) {
        tx->caps.known = true;
        tx->caps.any_capped = row[0].type != VALUE_NULL;
        tx->caps.any_paused = row[1].type != VALUE_NULL;
    }
    return &tx->caps;
}

bool caps_paused(struct transaction *tx, int64_t address)
{
    if (!seen(tx)->any_paused)
        return false;
    if (tx->caps.asked != address) {
        struct address names = sql_address(tx, address);
        tx->caps.paused = sql_query(tx, SQL_PAUSE_FIND, VALUES(sql_text(names.type))) != NULL;
        tx->caps.asked = address;
        address_clear(&names);
    }
    return tx->caps.paused;
}

static bool sorts_before(struct transaction *tx, int64_t address, int64_t other)
{
    if (other == 0 || other == address)
        return false;
    struct address first = sql_address(tx, address), second = sql_address(tx, other);
    bool before = first.type && second.type && strcmp(first.type, second.type) < 0;
    address_clear(&first);
    address_clear(&second);
    return before;
}

/* A batch may touch capped types in any order. To avoid deadlocks, it waits for a type's lock only
 * if it has none of a later type. */
static const struct value *lock_caps(struct transaction *tx, int64_t address)
{
    bool together = tx->caps_together > 0;
    bool may_wait = together || !sorts_before(tx, address, tx->caps.last);
    bool sound = tx->driver->trouble.code == ERROR_NONE;
    enum statement waiting = together ? SQL_CAPS_LOCK_ALL : SQL_CAPS_LOCK;
    const struct value *row =
        sql_query(tx, may_wait ? waiting : SQL_CAPS_TRY_LOCK, VALUES(sql_integer(address)));
    if (row && may_wait)
        tx->caps.last = address;
    tx->caps.collided |= !may_wait && sound && tx->driver->trouble.code != ERROR_NONE;
    return row;
}

bool caps_collided(struct transaction *tx)
{
    if (tx->caps.collided)
        tx->caps_together = BATCHES_TOGETHER;
    return tx->caps.collided;
}

void caps_batch_ended(struct transaction *tx)
{
    if (tx->caps_together > 0)
        tx->caps_together--;
}

static bool read_caps(struct transaction *tx, int64_t address, struct caps *caps)
{
    if (!seen(tx)->any_capped)
        return false;
    const struct value *row = tx->changing
                                  ? lock_caps(tx, address)
                                  : sql_query(tx, SQL_CAPS_READ, VALUES(sql_integer(address)));
    if (row)
        *caps = (struct caps){row[0].integer, row[1].integer, row[2].integer,
                              row[3].integer, row[4].integer, row[5].integer};
    return row != NULL;
}

/* The rate's window reaches one interval into the future as well as the past. Setting the clock
 * back a little then frees no room, and setting it back a long way does not stop the type until the
 * clock catches up. */
static const struct value *query_window(struct transaction *tx, enum statement statement,
                                        int64_t address, int64_t interval)
{
    return sql_query(tx, statement,
                     VALUES(sql_integer(address), sql_integer(tx->now.wall - interval),
                            sql_integer(tx->now.wall + interval)));
}

struct room caps_room(struct transaction *tx, int64_t address)
{
    struct room room = {.running = CAPS_UNLIMITED,
                        .instances = CAPS_UNLIMITED,
                        .rate = CAPS_UNLIMITED,
                        .rate_opens = NEVER};
    room.paused = caps_paused(tx, address);
    if (room.paused)
        room.running = 0;
    struct caps caps;
    room.capped = read_caps(tx, address, &caps);
    if (!room.capped)
        return room;
    room.begun = caps.begun;
    if (caps.max_running && !room.paused) {
        int64_t locked = sql_number(tx, SQL_LOCKED_OF_TYPE, VALUES(sql_integer(address)), 0);
        room.running = MAX(0, caps.max_running - locked);
    }
    if (caps.max_instances)
        room.instances = MAX(0, caps.max_instances - (caps.begun - caps.ended));
    if (caps.rate_count) {
        room.rate_interval = caps.rate_interval;
        const struct value *first =
            query_window(tx, SQL_BEGINNING_FIRST, address, caps.rate_interval);
        room.rate = MAX(0, caps.rate_count - (first ? caps.begun - first[1].integer : 0));
        if (first && room.rate == 0 && !room.paused)
            room.rate_opens = first[0].integer + caps.rate_interval;
    }
    return room;
}

int64_t caps_new_allowed(const struct room *room)
{
    return MIN(room->running, MIN(room->instances, room->rate));
}

const char *caps_holding_back(const struct room *room, enum lane lane)
{
    if (lane == LANE_NEW && room->instances == 0)
        return "max_instances";
    if (lane == LANE_NEW && room->rate == 0)
        return "rate";
    return room->running == 0 ? "max_running" : NULL;
}

bool caps_limit_running(struct transaction *tx, int64_t address)
{
    struct caps caps;
    return read_caps(tx, address, &caps) && caps.max_running;
}

bool caps_limit_new(struct transaction *tx, int64_t address)
{
    struct caps caps;
    return read_caps(tx, address, &caps) && (caps.max_instances || caps.rate_count);
}

static void tally(struct transaction *tx, int64_t address, int64_t begun, int64_t ended)
{
    sql_run(tx, SQL_CAPS_TALLY,
            VALUES(sql_integer(address), sql_integer(begun), sql_integer(ended)));
}

void caps_begin(struct transaction *tx, int64_t address, const struct room *room, int64_t count)
{
    if (!room->capped || count == 0)
        return;
    tally(tx, address, count, 0);
    if (!room->rate_interval)
        return;
    query_window(tx, SQL_BEGINNINGS_TRIM, address, room->rate_interval);
    sql_run(tx, SQL_BEGINNING_ADD,
            VALUES(sql_integer(address), sql_integer(tx->now.wall), sql_integer(room->begun)));
}

bool caps_release(struct transaction *tx, int64_t address, bool unlocked, bool ended)
{
    struct caps caps;
    if (!read_caps(tx, address, &caps))
        return false;
    if (ended)
        tally(tx, address, 0, 1);
    return (unlocked && caps.max_running) || (ended && caps.max_instances);
}

void caps_revive(struct transaction *tx, int64_t address)
{
    if (read_caps(tx, address, &(struct caps){0}))
        tally(tx, address, 0, -1);
}
