#include "host/store/rules/ending.h"

#include "common/backoff.h"
#include "common/clock.h"
#include "common/memory.h"
#include "host/store/rules/deadlock.h"
#include "host/store/rules/folder.h"
#include "host/store/rules/joins.h"
#include "host/store/rules/question.h"
#include "host/store/rules/tries.h"
#include "host/store/rules/unread.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    FIRST_BACKOFF_MS = 250,
    LONGEST_BACKOFF_MS = 60000,
};

static void unlock(struct transaction *tx, struct state *state)
{
    if (state->suspend && state->at.status != INSTANCE_SUSPENDED && !state_finished(state))
        state_suspend(tx, state, SUSPENSION_OPERATOR, "suspended by an operator");
    state->at.owner = 0;
    state->suspend = state->unload = false;
}

static void forget_attempts(struct state *state)
{
    state->attempts = 0;
    state->at.apart = false;
}

static void give_attempt_back(struct state *state)
{
    if (state->attempts > 0)
        state->attempts--;
}

void ending_unload(struct transaction *tx, struct state *state)
{
    /* An instance counts as crashed until it is idle, because until every branch waits, a step from
     * the lost run may still have to run again. */
    if (state->at.status == INSTANCE_IDLE) {
        forget_attempts(state);
        state->crashed = false;
    } else {
        give_attempt_back(state);
    }
    if (state->at.status == INSTANCE_EXECUTING)
        state_execute(state);
    tries_cut_off(tx, state, state->reason);
    unlock(tx, state);
}

static void blame(struct transaction *tx, struct state *state, const struct loss *loss)
{
    const char *reason = loss->reason ? loss->reason : "the run was lost";
    bool spent = state->attempts >= loss->max_attempts;
    state_event(tx, state, "crashed", reason);
    if (loss->with_worker && (state->attempts >= 2 || spent))
        state->at.apart = true;
    if (spent && !loss->shared) {
        char *text = memory_format("crashed %" PRId64 " time%s without progress: %s",
                                   state->attempts, state->attempts == 1 ? "" : "s", reason);
        state_suspend(tx, state, SUSPENSION_CRASHES, text);
        free(text);
    } else if (state->attempts >= 2) {
        state->timer = tx->now.wall + backoff_delay(FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS,
                                                    state->attempts - 1, id_random_number());
    }
}

void ending_lose(struct transaction *tx, struct state *state, const struct loss *loss)
{
    bool named = tries_cut_off(tx, state, state_finished(state) ? state->reason : loss->reason);
    if (state->at.status == INSTANCE_EXECUTING) {
        state_execute(state);
        state->crashed = true;
        if (loss->blameless) {
            give_attempt_back(state);
            if (!named)
                state_event(tx, state, "cut_off", loss->reason);
        } else {
            blame(tx, state, loss);
        }
    } else {
        forget_attempts(state);
    }
    unlock(tx, state);
}

void ending_finish(struct transaction *tx, struct state *state, enum instance_status status,
                   const char *reason, struct blob *result)
{
    state_execute(state);
    state->at.status = status;
    state->at.finished = tx->now.wall;
    state->suspend = state->unload = false;
    state_explain(state, reason);
    if (blob_size(result))
        sql_run(tx, SQL_RESULT_ADD, VALUES(sql_integer(state->row), sql_bytes(result)));
    sql_run(tx, SQL_KEYS_DELETE, VALUES(sql_integer(state->row)));
    unread_warn(tx, state);
    question_end_all(tx, state);
    deadlock_forget_all(tx, state);
    if (status == INSTANCE_COMPLETED)
        folder_abandon(tx, state);
    joins_tell(tx, state, result);
}
