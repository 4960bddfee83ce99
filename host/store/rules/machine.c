#include "host/store/rules/machine.h"

#include "common/clock.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/rules.h"

#include <string.h>

#define LOST_KEPT_MS INT64_C(86400000)

enum machine_column {
    MACHINE_NAME,
    MACHINE_PROCESS,
    MACHINE_VERSION,
    MACHINE_DRAINING,
    MACHINE_STARTED,
    MACHINE_SEEN,
    MACHINE_LIVE,
    MACHINE_WORKERS,
    MACHINE_RUNNING,
    MACHINE_SOLE,
};

void machine_list(struct transaction *tx)
{
    json_t *machines = tx->op->machines.machines = json_array();
    struct values lease = VALUES(sql_text(tx->now.boot), sql_integer(tx->now.lease));
    for (const struct value *row = sql_query(tx, SQL_MACHINES_READ, lease); row; row = sql_next(tx))
        json_array_append_new(
            machines,
            json_pack(
                "{s:o,s:o,s:o,s:b,s:o,s:o,s:b,s:I,s:I,s:b}", "machine",
                text_json(row[MACHINE_NAME].text), "process", text_json(row[MACHINE_PROCESS].text),
                "version", text_json(row[MACHINE_VERSION].text), "draining",
                row[MACHINE_DRAINING].integer != 0, "started",
                timestamp_json(row[MACHINE_STARTED].integer), "seen",
                timestamp_json(row[MACHINE_SEEN].integer), "live", row[MACHINE_LIVE].integer != 0,
                "workers", (json_int_t)row[MACHINE_WORKERS].integer, "running",
                (json_int_t)row[MACHINE_RUNNING].integer, "sole", row[MACHINE_SOLE].integer != 0));
}

static json_t *find_namesakes(struct transaction *tx)
{
    json_t *namesakes = json_object();
    struct values lease = VALUES(sql_text(tx->now.boot), sql_integer(tx->now.lease));
    tx->machines = 0;
    for (const struct value *row = sql_query(tx, SQL_MACHINES_LIVE, lease); row;
         row = sql_next(tx)) {
        tx->machines++;
        if (strcmp(row[0].text, tx->host) != 0 && strcmp(row[1].text, tx->machine) == 0)
            json_object_set_new(namesakes, row[0].text,
                                json_pack("{s:o,s:I}", "process", text_json(row[2].text), "seen",
                                          (json_int_t)row[3].integer));
    }
    return namesakes;
}

void machine_heartbeat(struct transaction *tx)
{
    struct store_heartbeat *heartbeat = &tx->op->heartbeat;
    if (heartbeat->leaving) {
        sql_run(tx, SQL_MACHINE_DELETE, VALUES(sql_text(tx->host)));
        return;
    }
    for (size_t i = 0; i < json_array_size(heartbeat->dead); i++)
        sql_run(tx, SQL_MACHINE_DELETE,
                VALUES(sql_text(json_string_value(json_array_get(heartbeat->dead, i)))));
    sql_run(tx, SQL_MACHINE_PUT,
            VALUES(sql_text(tx->host), sql_text(tx->machine), sql_text(heartbeat->process),
                   sql_text(ROUSE_RELEASE), sql_integer(heartbeat->draining),
                   sql_integer(tx->now.wall), sql_text(tx->now.boot),
                   sql_integer(heartbeat->lasting ? NEVER : tx->now.lease + tx->lease),
                   sql_integer(heartbeat->sole)));
    sql_run(tx, SQL_MACHINES_TRIM,
            VALUES(sql_text(tx->machine), sql_integer(tx->now.wall - LOST_KEPT_MS),
                   sql_text(tx->now.boot), sql_integer(tx->now.lease)));
    heartbeat->namesakes = find_namesakes(tx);
    heartbeat->others = tx->machines > 1 ? machine_others(tx) : json_array();
}

json_t *machine_others(struct transaction *tx)
{
    json_t *others = json_array();
    struct values lease = VALUES(sql_text(tx->now.boot), sql_integer(tx->now.lease));
    for (const struct value *row = sql_query(tx, SQL_MACHINES_LIVE, lease); row; row = sql_next(tx))
        if (strcmp(row[1].text, tx->machine) != 0)
            json_array_append_new(
                others, json_pack("{s:o,s:o,s:b}", "machine", text_json(row[1].text), "process",
                                  text_json(row[2].text), "sole", row[4].integer != 0));
    return others;
}

bool machine_has_peers(struct transaction *tx)
{
    json_t *others = machine_others(tx);
    bool found = json_array_size(others) > 0;
    json_decref(others);
    return found;
}

void machine_probe(struct transaction *tx)
{
    sql_run(tx, SQL_PROBE, NO_VALUES);
}
