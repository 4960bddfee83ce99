/* Which schedules exist, and which are paused. A config declares some, and others are added at run
 * time. */
#include "common/clock.h"
#include "host/store/rules/machine.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/schedule_row.h"

#include <string.h>
#include <sys/param.h>

static void declare_one(struct transaction *tx, struct store_schedule *schedule)
{
    struct schedule_row row;
    schedule_row_lock(tx, schedule->type, schedule->name, &row);
    int64_t through = row.through;
    if (through > tx->now.wall + STORE_CLOCK_SLIP_MS)
        through = tx->now.wall;
    if (!row.rule || strcmp(row.rule, schedule->rule) != 0)
        through = MAX(through, tx->now.wall);
    schedule->through = through;
    schedule->was_added = row.definition != NULL;
    sql_run(tx, SQL_SCHEDULE_PUT,
            VALUES(row.type, row.name, sql_text(tx->machine), sql_text(schedule->rule),
                   sql_integer(through)));
    schedule_row_clear(&row);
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
    sql_run(tx, SQL_ADDED_REWIND,
            VALUES(sql_integer(tx->now.wall), sql_integer(tx->now.wall + STORE_CLOCK_SLIP_MS)));
}

static bool is_as_asked(struct transaction *tx, const struct schedule_row *row)
{
    const struct store_change_schedule *asked = &tx->op->change_schedule;
    if (strcmp(row->definition, asked->definition) != 0)
        return false;
    const struct value *input = sql_query(tx, SQL_SCHEDULE_INPUT, VALUES(row->type, row->name));
    size_t size = blob_size(asked->input);
    return input && input->size == size &&
           (size == 0 || memcmp(input->text, blob_data(asked->input), size) == 0);
}

/* A replacement always moves `through`, so that a host which has read the old definition can no
 * longer fire it. */
static bool add(struct transaction *tx, const struct schedule_row *row)
{
    const struct store_change_schedule *asked = &tx->op->change_schedule;
    if (row->definition && is_as_asked(tx, row))
        return false;
    if (row->definition && !asked->replace)
        return error_set(&tx->op->error, ERROR_CONFLICT,
                         "schedule \"%s\" already exists, and differs; use --replace to change it",
                         asked->name);
    sql_run(tx, SQL_SCHEDULE_DEFINE,
            VALUES(row->type, row->name, sql_integer(MAX(row->through + 1, asked->now)),
                   sql_text(asked->definition), sql_text(asked->zone), sql_integer(asked->due),
                   sql_bytes(asked->input)));
    if (asked->zone)
        sql_run(tx, SQL_ZONE_ADD, VALUES(sql_text(asked->zone), sql_text(asked->zone_rules)));
    return true;
}

static bool set_paused(struct transaction *tx, const struct schedule_row *row, bool paused)
{
    if (row->paused == paused)
        return false;
    sql_run(tx, SQL_SCHEDULE_PAUSE, VALUES(row->type, row->name, sql_integer(paused)));
    if (!paused)
        sql_run(tx, SQL_SCHEDULE_ADVANCE,
                VALUES(row->type, row->name, sql_integer(MAX(row->through + 1, tx->now.wall)),
                       sql_optional(row->definition ? tx->now.wall : 0, 0), sql_optional(0, 0),
                       sql_integer(0)));
    return true;
}

static bool apply(struct transaction *tx, const struct schedule_row *row)
{
    const struct store_change_schedule *asked = &tx->op->change_schedule;
    bool in_config = asked->declared || row->declared;
    if (!in_config && !row->rule && !row->definition && asked->change != SCHEDULE_ADD)
        return error_set(&tx->op->error, ERROR_NOT_FOUND, "type \"%s\" has no schedule \"%s\"",
                         asked->type, asked->name);
    if (asked->change == SCHEDULE_PAUSE || asked->change == SCHEDULE_RESUME)
        return set_paused(tx, row, asked->change == SCHEDULE_PAUSE);
    if (in_config || (asked->change == SCHEDULE_REMOVE && !row->definition))
        return error_set(&tx->op->error, ERROR_CONFLICT,
                         "schedule \"%s\" belongs to the config%s: change it there, and reload",
                         asked->name, asked->declared ? "" : " of another machine");
    if (asked->change == SCHEDULE_ADD)
        return add(tx, row);
    sql_run(tx, SQL_SCHEDULE_DELETE, VALUES(row->type, row->name));
    return true;
}

void schedule_change(struct transaction *tx)
{
    struct store_change_schedule *asked = &tx->op->change_schedule;
    struct schedule_row row;
    bool make = asked->declared || asked->change == SCHEDULE_ADD;
    if (!schedule_row_find(tx, asked->type, asked->name, make, &row))
        return;
    asked->changed = apply(tx, &row);
    schedule_row_clear(&row);
}

void schedule_rezone(struct transaction *tx)
{
    const struct store_rezone *rezone = &tx->op->rezone;
    sql_run(tx, SQL_ADDED_REZONE,
            VALUES(sql_integer(tx->now.wall), sql_text(rezone->zone), sql_integer(NEVER)));
    sql_run(tx, SQL_ZONE_UPDATE, VALUES(sql_text(rezone->zone), sql_text(rezone->rules)));
}
