/* Moves schedules on, and starts their instances. The store does not read cron expressions. It
 * records how far each schedule has got, and lets only one machine move it on to each time. */
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/timestamp.h"
#include "host/store/rules/alert.h"
#include "host/store/rules/firing.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/schedule_row.h"
#include "host/store/rules/show.h"

#include <stdlib.h>

enum {
    DUE_AT_ONCE = 256,
};

/* Records a skip, and frees `reason`. `blocker` is the instance that is in the way, or NULL. */
static void skip(struct transaction *tx, struct schedule_row *row, char *reason,
                 const struct state *blocker)
{
    struct store_fire *fire = &tx->op->fire;
    const char *type = fire->job.address.type, *name = fire->job.name;
    json_t *description = blocker ? show_in_full(tx, blocker)
                                  : json_pack("{sn ss sn so}", "id", "type", type, "status",
                                              "schedule", show_schedule(name, fire->missed));
    json_object_set_new(description, "reason", text_json(reason));
    json_array_append_new(fire->skips, text_json(reason));
    alert_raise_about(tx, type, blocker ? blocker->id : name, blocker ? "overlap" : "missed",
                      description);
    schedule_row_note(tx, row, blocker ? fire->at : fire->missed, NULL, "skipped", reason);
    free(reason);
}

static void start_or_skip(struct transaction *tx, struct schedule_row *row)
{
    struct store_fire *fire = &tx->op->fire;
    struct firing firing = {.at = fire->at};
    store_row in_the_way = firing_blocker(tx, &fire->job, &firing.queued);
    struct state blocker;
    char time[TIMESTAMP_TEXT_SIZE];
    if (!in_the_way) {
        fire->started = firing_start(tx, &fire->job, firing);
    } else if (state_look(tx, in_the_way, &blocker)) {
        skip(tx, row,
             memory_format("schedule \"%s\" skipped %s, because \"%s\" has not finished",
                           fire->job.name, timestamp_format(fire->at, time), blocker.id),
             &blocker);
        state_clear(&blocker);
    }
}

static void advance(struct transaction *tx, struct schedule_row *row)
{
    struct store_fire *fire = &tx->op->fire;
    bool acts = !row->paused && fire->at != fire->after;
    fire->through = fire->at;
    fire->skips = json_array();
    char time[TIMESTAMP_TEXT_SIZE];
    if (acts && fire->missed)
        skip(tx, row,
             memory_format("schedule \"%s\" skipped the times that it missed, from %s on",
                           fire->job.name, timestamp_format(fire->missed, time)),
             NULL);
    if (acts && fire->starts && !firing_exists(tx, &fire->job, fire->at))
        start_or_skip(tx, row);
    int64_t due = row->paused ? NEVER : fire->due;
    sql_run(tx, SQL_SCHEDULE_ADVANCE,
            VALUES(row->type, row->name, sql_integer(fire->at),
                   sql_optional(row->definition ? due : -1, -1),
                   sql_optional(acts ? fire->at : 0, 0),
                   sql_integer((int64_t)json_array_size(fire->skips))));
}

void schedule_fire(struct transaction *tx)
{
    struct store_fire *fire = &tx->op->fire;
    struct schedule_row row;
    if (!schedule_row_find(tx, fire->job.address.type, fire->job.name, false, &row))
        return;
    fire->through = row.through;
    if (fire->job.added != (row.definition != NULL))
        error_set(&tx->op->error, ERROR_NOT_FOUND, "schedule \"%s\" was replaced", fire->job.name);
    else if (fire->through == fire->after)
        advance(tx, &row);
    schedule_row_clear(&row);
}

static void start_for_run(struct transaction *tx, struct firing firing)
{
    struct store_run_schedule *run = &tx->op->run_schedule;
    char *id = firing_start(tx, &run->job, firing);
    json_array_append_new(run->started, text_json(id));
    free(id);
}

static void run_now(struct transaction *tx)
{
    const struct store_job *job = &tx->op->run_schedule.job;
    struct firing firing = {.at = tx->now.wall, .random_id = true};
    store_row in_the_way = firing_blocker(tx, job, &firing.queued);
    struct state blocker;
    if (!in_the_way) {
        start_for_run(tx, firing);
    } else if (state_look(tx, in_the_way, &blocker)) {
        error_set(&tx->op->error, ERROR_CONFLICT, "\"%s\" has not finished, and %s", blocker.id,
                  job->overlap == OVERLAP_QUEUE ? "another is queued behind it already"
                                                : "the schedule's overlap is \"skip\"");
        state_clear(&blocker);
    }
}

static void backfill(struct transaction *tx)
{
    const struct store_run_schedule *run = &tx->op->run_schedule;
    bool queued;
    firing_blocker(tx, &run->job, &queued);
    for (size_t i = 0; i < run->time_count; i++)
        if (!firing_exists(tx, &run->job, run->times[i])) {
            start_for_run(tx, (struct firing){.at = run->times[i], .queued = queued});
            queued = run->job.overlap != OVERLAP_ALLOW;
        }
}

void schedule_run(struct transaction *tx)
{
    struct store_run_schedule *run = &tx->op->run_schedule;
    struct schedule_row row;
    if (!schedule_row_find(tx, run->job.address.type, run->job.name, !run->job.added, &row))
        return;
    run->started = json_array();
    if (run->occasion == OCCASION_REQUEST)
        run_now(tx);
    else if (run->occasion == OCCASION_BACKFILL)
        backfill(tx);
    else if (schedule_row_boot(tx, &row, run->boot) && !row.paused && !run->too_late)
        start_for_run(tx, (struct firing){.at = tx->now.wall, .pinned = true});
    schedule_row_clear(&row);
}

void schedule_due(struct transaction *tx)
{
    struct store_due *due = &tx->op->due;
    due->schedules = json_array();
    struct values bounds =
        VALUES(sql_text(due->type), sql_integer(tx->now.wall), sql_integer(DUE_AT_ONCE));
    for (const struct value *row = sql_query(tx, SQL_ADDED_DUE, bounds); row; row = sql_next(tx))
        json_array_append_new(due->schedules,
                              json_pack("{ss ss sI}", "name", row[0].text, "definition",
                                        row[1].text, "through", (json_int_t)row[2].integer));
}
