#include "host/store/rules/caps.h"

#include "common/clock.h"
#include "host/store/rules/machine.h"

#include <string.h>
#include <sys/param.h>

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
    tx->caps_known = false;
}

static bool read_caps(struct transaction *tx, int64_t address, struct caps *caps)
{
    if (!tx->caps_known)
        tx->capped = sql_query(tx, SQL_CAPS_ANY, NO_VALUES) != NULL;
    tx->caps_known = true;
    enum statement statement = tx->changing ? SQL_CAPS_LOCK : SQL_CAPS_READ;
    const struct value *row =
        tx->capped ? sql_query(tx, statement, VALUES(sql_integer(address))) : NULL;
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
    struct caps caps;
    room.capped = read_caps(tx, address, &caps);
    if (!room.capped)
        return room;
    room.begun = caps.begun;
    if (caps.max_running) {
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
        if (first && room.rate == 0)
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
