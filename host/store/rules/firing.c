#include "host/store/rules/firing.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/timestamp.h"
#include "host/store/rules/notice.h"
#include "host/store/rules/schedule_row.h"
#include "host/store/rules/start.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#define UNTIL_ITS_TURN LIMIT_TIME_MS

/* The values are stored. While any firing of a schedule is queued, another is unfinished. */
enum firing_stage {
    FIRING_FINISHED = 0,
    FIRING_UNFINISHED = 1,
    FIRING_QUEUED = 2,
};

static char *usual_id(const struct store_job *job, int64_t at)
{
    time_t seconds = at / 1000;
    struct tm utc;
    char time[TIMESTAMP_TEXT_SIZE];
    (void)strftime(time, sizeof(time), "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &utc));
    return memory_format("%s-%s-%s", job->address.type, job->name, time);
}

static struct blob *input_of(struct transaction *tx, const struct store_job *job)
{
    if (!job->added)
        return blob_ref(job->input);
    const struct value *row =
        sql_query(tx, SQL_SCHEDULE_INPUT, VALUES(sql_text(job->address.type), sql_text(job->name)));
    return row ? sql_blob(row) : NULL;
}

static void explain_wait(struct transaction *tx, store_row row)
{
    struct state state;
    if (!state_read(tx, row, &state))
        return;
    state_explain(&state, "queued behind another instance of its schedule");
    state_store(tx, &state);
    state_clear(&state);
}

/* If the usual id is taken or too long, the instance gets a random one, so that nobody can stop a
 * schedule by taking its id. */
char *firing_start(struct transaction *tx, const struct store_job *job, struct firing firing)
{
    int64_t delayed = job->delay ? MIN(clock_after(firing.at, job->delay), UNTIL_ITS_TURN - 1) : 0;
    struct start start = {.id = usual_id(job, firing.at),
                          .address = job->address,
                          .input = input_of(tx, job),
                          .not_before = firing.queued ? UNTIL_ITS_TURN : delayed,
                          .pinned = firing.pinned,
                          .starter_kind = "schedule",
                          .starter_name = job->name};
    bool usual = !firing.random_id && strlen(start.id) <= LIMIT_NAME_BYTES;
    store_row row = usual ? start_from(tx, ORIGIN_SCHEDULE, &start) : 0;
    if (!row) {
        start.id = memory_resize(start.id, ID_SIZE);
        id_random(start.id);
        row = start_from(tx, ORIGIN_SCHEDULE, &start);
    }
    blob_unref(start.input);
    if (firing.queued)
        explain_wait(tx, row);
    struct value type = sql_text(job->address.type), name = sql_text(job->name);
    sql_run(tx, SQL_FIRING_ADD,
            VALUES(sql_integer(row), type, name, sql_integer(firing.at),
                   sql_integer(firing.queued ? FIRING_QUEUED : FIRING_UNFINISHED)));
    sql_run(tx, SQL_SCHEDULE_STARTED, VALUES(type, name, sql_integer(row)));
    return start.id;
}

bool firing_exists(struct transaction *tx, const struct store_job *job, int64_t at)
{
    return sql_query(tx, SQL_FIRING_AT,
                     VALUES(sql_text(job->address.type), sql_text(job->name), sql_integer(at)));
}

store_row firing_blocker(struct transaction *tx, const struct store_job *job, bool *queued)
{
    struct values schedule = VALUES(sql_text(job->address.type), sql_text(job->name));
    store_row unfinished =
        job->overlap == OVERLAP_ALLOW ? 0 : sql_number(tx, SQL_FIRING_UNFINISHED, schedule, 0);
    *queued = unfinished != 0;
    if (unfinished && job->overlap == OVERLAP_QUEUE && !sql_query(tx, SQL_FIRING_QUEUED, schedule))
        return 0;
    return unfinished;
}

int64_t firing_time(struct transaction *tx, const struct state *state)
{
    if (state->origin_kind != ORIGIN_SCHEDULE)
        return 0;
    return sql_number(tx, SQL_FIRING_READ, VALUES(sql_integer(state->row)), 0);
}

bool firing_awaits_turn(const struct state *state)
{
    return state->origin_kind == ORIGIN_SCHEDULE && state->fence == 0 &&
           state->timer == UNTIL_ITS_TURN;
}

/* An operator may have woken or suspended the instance while it was queued, and that stands. The
 * instance is neither locked nor finished, so a notice is all that follows from the change. */
static void give_turn(struct transaction *tx, struct values schedule)
{
    store_row row = sql_number(tx, SQL_FIRING_QUEUED, schedule, 0);
    struct state state;
    if (!row || sql_query(tx, SQL_FIRING_UNFINISHED, schedule) || !state_read(tx, row, &state))
        return;
    sql_run(tx, SQL_FIRING_MARK, VALUES(sql_integer(row), sql_integer(FIRING_UNFINISHED)));
    if (firing_awaits_turn(&state)) {
        state.timer = NEVER;
        if (state.at.status == INSTANCE_IDLE)
            state_execute(&state);
        state_store(tx, &state);
        notice_add(tx, &state);
    }
    state_clear(&state);
}

void firing_follow(struct transaction *tx, const struct state *state)
{
    struct value row = sql_integer(state->row);
    bool finished = state_finished(state);
    sql_run(tx, SQL_FIRING_MARK,
            VALUES(row, sql_integer(finished ? FIRING_FINISHED : FIRING_UNFINISHED)));
    const struct value *firing = finished ? sql_query(tx, SQL_FIRING_READ, VALUES(row)) : NULL;
    if (!firing)
        return;
    int64_t at = firing[0].integer;
    char *type = memory_string(firing[1].text), *name = memory_string(firing[2].text);
    struct schedule_row schedule;
    if (schedule_row_lock(tx, type, name, &schedule)) {
        schedule_row_note(tx, &schedule, at, state->id, instance_status_name(state->at.status),
                          state->reason);
        schedule_row_clear(&schedule);
    }
    give_turn(tx, VALUES(sql_text(type), sql_text(name)));
    free(name);
    free(type);
}
