#include "host/store/rules/schedule.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/alert.h"
#include "host/store/rules/machine.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/show.h"
#include "host/store/rules/start.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum schedule_column {
    SCHEDULE_TYPE,
    SCHEDULE_NAME,
    SCHEDULE_LAST_DUE,
    SCHEDULE_LAST_SUCCESS,
    SCHEDULE_SKIPPED,
    SCHEDULE_LAST_ID,
    SCHEDULE_LAST_STATUS,
};

static void declare_one(struct transaction *tx, struct store_schedule *schedule)
{
    struct value type = sql_text(schedule->type), name = sql_text(schedule->name);
    const struct value *row = sql_query(tx, SQL_SCHEDULE_LOCK, VALUES(type, name));
    int64_t through = row ? row[0].integer : 0;
    if (through > tx->now.wall + STORE_CLOCK_SLIP_MS)
        through = tx->now.wall;
    if (!row || !row[1].text || strcmp(row[1].text, schedule->rule) != 0)
        through = MAX(through, tx->now.wall);
    schedule->through = through;
    sql_run(
        tx, SQL_SCHEDULE_PUT,
        VALUES(type, name, sql_text(tx->machine), sql_text(schedule->rule), sql_integer(through)));
}

/* Other machines may still have a schedule that this one drops. So the schedule keeps its row, and
 * while another machine is up, it also keeps its rule and how far it has got. */
void schedule_declare(struct transaction *tx)
{
    struct store_declare *declare = &tx->op->declare;
    sql_run(tx, SQL_SCHEDULES_DISOWN, VALUES(sql_text(tx->machine)));
    for (size_t i = 0; i < declare->count; i++)
        declare_one(tx, &declare->schedules[i]);
    if (!machine_has_peers(tx))
        sql_run(tx, SQL_SCHEDULES_RETIRE, NO_VALUES);
}

/* Records a skip, and frees `reason`. `blocker` is the instance that is in the way, or NULL. */
static void skip(struct transaction *tx, char *reason, const struct state *blocker)
{
    struct store_fire *fire = &tx->op->fire;
    json_t *description =
        blocker ? show_in_full(tx, blocker)
                : json_pack("{sn ss sn so}", "id", "type", fire->address.type, "status", "schedule",
                            show_schedule(fire->name, fire->missed));
    json_object_set_new(description, "reason", text_json(reason));
    json_array_append_new(fire->skips, text_json(reason));
    alert_raise_about(tx, fire->address.type, blocker ? blocker->id : fire->name,
                      blocker ? "overlap" : "missed", description);
    free(reason);
}

static bool skip_if_overlapping(struct transaction *tx)
{
    const struct store_fire *fire = &tx->op->fire;
    store_row row = sql_number(tx, SQL_FIRING_UNFINISHED,
                               VALUES(sql_text(fire->address.type), sql_text(fire->name)), 0);
    struct state blocker;
    if (!row || !state_look(tx, row, &blocker))
        return false;
    char time[TIMESTAMP_TEXT_SIZE];
    skip(tx,
         memory_format("schedule \"%s\" skipped %s, because \"%s\" has not finished", fire->name,
                       timestamp_format(fire->at, time), blocker.id),
         &blocker);
    state_clear(&blocker);
    return true;
}

static char *usual_id(const struct store_fire *fire)
{
    time_t seconds = fire->at / 1000;
    struct tm utc;
    char time[TIMESTAMP_TEXT_SIZE];
    (void)strftime(time, sizeof(time), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
    return memory_format("%s-%s-%s", fire->address.type, fire->name, time);
}

/* If the usual id is taken or too long, the instance gets a random one, so that nobody can stop a
 * schedule by taking its id. */
static store_row start_scheduled(struct transaction *tx)
{
    struct store_fire *fire = &tx->op->fire;
    struct start start = {.id = usual_id(fire),
                          .address = fire->address,
                          .input = fire->input,
                          .starter_kind = "schedule",
                          .starter_name = fire->name};
    store_row row =
        strlen(start.id) <= LIMIT_NAME_BYTES ? start_from(tx, ORIGIN_SCHEDULE, &start) : 0;
    if (!row) {
        start.id = memory_resize(start.id, ID_SIZE);
        id_random(start.id);
        row = start_from(tx, ORIGIN_SCHEDULE, &start);
    }
    fire->started = start.id;
    sql_run(tx, SQL_FIRING_ADD,
            VALUES(sql_integer(row), sql_text(fire->address.type), sql_text(fire->name),
                   sql_integer(fire->at)));
    return row;
}

void schedule_fire(struct transaction *tx)
{
    struct store_fire *fire = &tx->op->fire;
    struct value type = sql_text(fire->address.type), name = sql_text(fire->name);
    fire->through = sql_number(tx, SQL_SCHEDULE_LOCK, VALUES(type, name), NEVER);
    if (fire->through == NEVER)
        error_set(&tx->op->error, ERROR_NOT_FOUND, "schedule \"%s\" was not declared", fire->name);
    if (fire->through != fire->after)
        return;

    fire->through = fire->at;
    fire->skips = json_array();
    char time[TIMESTAMP_TEXT_SIZE];
    if (fire->missed)
        skip(tx,
             memory_format("schedule \"%s\" skipped the times that it missed, from %s on",
                           fire->name, timestamp_format(fire->missed, time)),
             NULL);
    bool starts = fire->starts && (fire->may_overlap || !skip_if_overlapping(tx));
    store_row row = starts ? start_scheduled(tx) : 0;
    sql_run(tx, SQL_SCHEDULE_ADVANCE,
            VALUES(type, name, sql_integer(fire->at), sql_optional(row, 0),
                   sql_integer((int64_t)json_array_size(fire->skips))));
}

int64_t schedule_time(struct transaction *tx, const struct state *state)
{
    if (state->origin_kind != ORIGIN_SCHEDULE)
        return 0;
    return sql_number(tx, SQL_FIRING_READ, VALUES(sql_integer(state->row)), 0);
}

void schedule_follow(struct transaction *tx, const struct state *state)
{
    struct value row = sql_integer(state->row);
    sql_run(tx, SQL_FIRING_MARK, VALUES(row, sql_integer(!state_finished(state))));
    const struct value *firing =
        state->at.status == INSTANCE_COMPLETED ? sql_query(tx, SQL_FIRING_READ, VALUES(row)) : NULL;
    if (!firing)
        return;
    char *type = memory_string(firing[1].text), *name = memory_string(firing[2].text);
    sql_query(tx, SQL_SCHEDULE_LOCK, VALUES(sql_text(type), sql_text(name)));
    sql_run(tx, SQL_SCHEDULE_SUCCEED,
            VALUES(sql_text(type), sql_text(name), sql_integer(tx->now.wall)));
    free(name);
    free(type);
}

static json_t *describe(const struct value *row)
{
    return json_pack("{so so so so sI}", "last_due",
                     timestamp_json(sql_or(&row[SCHEDULE_LAST_DUE], NEVER)), "last_success",
                     timestamp_json(sql_or(&row[SCHEDULE_LAST_SUCCESS], NEVER)), "last_instance",
                     text_json(row[SCHEDULE_LAST_ID].text), "last_status",
                     text_json(row[SCHEDULE_LAST_STATUS].text), "skipped",
                     (json_int_t)row[SCHEDULE_SKIPPED].integer);
}

void schedule_list(struct transaction *tx)
{
    json_t *types = tx->op->schedules.types = json_object();
    const struct value *row = sql_query(tx, SQL_SCHEDULES_READ, NO_VALUES);
    for (; row; row = sql_next(tx)) {
        const char *type = row[SCHEDULE_TYPE].text;
        if (!json_object_get(types, type))
            json_object_set_new(types, type, json_object());
        json_object_set_new(json_object_get(types, type), row[SCHEDULE_NAME].text, describe(row));
    }
}

json_t *schedule_successes(struct transaction *tx)
{
    json_t *list = json_array();
    const struct value *row = sql_query(tx, SQL_SCHEDULES_READ, NO_VALUES);
    for (; row; row = sql_next(tx)) {
        int64_t success = row[SCHEDULE_LAST_SUCCESS].integer;
        json_array_append_new(list,
                              json_pack("{so so so}", "type", text_json(row[SCHEDULE_TYPE].text),
                                        "name", text_json(row[SCHEDULE_NAME].text), "last_success",
                                        success ? json_integer(success) : json_null()));
    }
    return list;
}
