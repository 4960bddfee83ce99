#include "host/engine/run_save.h"

#include "common/clock.h"
#include "common/log.h"
#include "common/memory.h"
#include "host/base/service.h"
#include "host/base/store_client.h"
#include "host/engine/run_grant.h"

#include <stdlib.h>
#include <string.h>

struct save {
    struct run *run;
    struct flow_decisions held; /* the answers that wait for this save */
    uint64_t last_set;          /* the number of the newest set of decisions that waits for it */
    struct budget_hold hold;    /* the room of the requests that it saves */
    bool progress, finishes;
    bool only_notes; /* it tells of running tries, and shows no sign of life in the workflow */
};

static struct call *call_of(const struct flow_answer *answer)
{
    return (struct call *)(uintptr_t)answer->caller; // NOLINT(performance-no-int-to-ptr)
}

static void send_answers(struct run *run, struct flow_decisions *decisions)
{
    for (size_t i = 0; i < decisions->answer_count; i++) {
        struct flow_answer *answer = &decisions->answers[i];
        struct call *call = call_of(answer);
        if (!call)
            continue;
        run_grant_add(run, answer);
        call_more(call, json_incref(answer->frame.header), answer->frame.payload);
        if (answer->last) {
            LIST_REMOVE(call, in_holder);
            call_drop(call);
        }
    }
}

static void hold_answers(struct save *save, struct flow_decisions *decisions)
{
    save->last_set = decisions->number;
    for (size_t i = 0; i < decisions->answer_count; i++) {
        *APPEND(save->held.answers, save->held.answer_count) = decisions->answers[i];
        decisions->answers[i] = (struct flow_answer){0};
    }
}

static void on_refused(struct run *run, const struct error *error)
{
    log_instance(LOG_WARNING, run->work->address.type, run->id, "a save was refused: %s: %s",
                 error_name(error->code), error->message);
    if (run->state == RUN_FINISHING)
        run_push_unload(run);
    run_stop(run, error->code == ERROR_OWNERSHIP_LOST ? RELEASE_NONE : RELEASE_BLAMELESS,
             error->message);
}

/* An ending is counted only if the store accepted it, since a cancel or a suspend may have come
 * first. */
static void count_outcome(const struct run *run, const struct store_op *op)
{
    struct counters *counters = run->work->counters;
    enum instance_status status = op->save.standing.status;
    counters->warnings += (int64_t)op->save.changes.warning_count;
    counters->run_crashes += op->save.release == RELEASE_CRASH;
    for (size_t i = 0; i < op->notice_count; i++) {
        if (op->notices[i].row != run->row || op->notices[i].status != status)
            continue;
        counters->completed += status == INSTANCE_COMPLETED;
        counters->failed += status == INSTANCE_FAILED;
        counters->cancelled += status == INSTANCE_CANCELLED;
        if (status == INSTANCE_COMPLETED)
            ++*series_at(&counters->completions, COUNTERS_RATE_PERIOD_MS, 0);
        if (status == INSTANCE_FAILED)
            ++*series_at(&counters->failures, COUNTERS_RATE_PERIOD_MS, 0);
        return;
    }
}

static bool pins(const struct changes *changes)
{
    for (size_t i = 0; i < changes->action_list_count; i++)
        for (size_t j = 0; j < changes->action_lists[i].action_count; j++)
            if (changes->action_lists[i].actions[j].kind == ACTION_PIN)
                return true;
    return false;
}

static void on_saved(struct store_op *op, void *context)
{
    struct save *save = context;
    struct run *run = save->run;
    count_outcome(run, op);
    if (op->error.code != ERROR_NONE)
        on_refused(run, &op->error);
    else if (run->state == RUN_LIVE || run->state == RUN_FINISHING)
        send_answers(run, &save->held);
    if (run->saved.newest == save)
        run->saved.newest = NULL;
    if (run->state == RUN_LIVE) {
        run->saved.committed_set = save->last_set;
        if (!save->only_notes)
            run->saved.committed_at = clock_monotonic();
        if (save->progress)
            run_progressed(run);
        if (pins(&op->save.changes))
            run_pinned(run);
        run_mark(run);
    }
    if (save->finishes)
        run_finished(run);
    flow_decisions_clear(&save->held);
    budget_set(&save->hold, 0);
    free(save);
    run_unref(run);
}

/* Fills in the address and checks the caller's rights, which the flow rules know nothing of. */
static bool address_action(const struct host *host, const struct caller *caller,
                           struct action *action, struct error *error)
{
    if (action->kind == ACTION_CALL &&
        !access_check(host->config, caller, RIGHT_READ, action->start.address.type, error))
        return false;
    if (action->kind == ACTION_START || action->kind == ACTION_CALL)
        return service_address_start(host, caller, &action->start, error);
    return action->kind != ACTION_SEND || service_address_send(host, caller, &action->send, error);
}

static void address_action_lists(const struct run *run, struct store_op *op)
{
    struct caller caller = access_of_workers(run->work->service);
    op->permitted = access_permitted(run->host->config, &caller);
    for (size_t i = 0; i < op->save.changes.action_list_count; i++) {
        struct action_list *list = &op->save.changes.action_lists[i];
        struct error error;
        if (list->action_count == 1 && list->actions->kind == ACTION_LOCK)
            list->actions->request.lock.space =
                memory_string(service_lock_space(run->work->service));
        for (size_t j = 0; j < list->action_count && !list->refusal; j++)
            if (!address_action(run->host, &caller, &list->actions[j], &error)) {
                list->refusal = memory_zeroed(sizeof(error));
                *list->refusal = error;
            }
    }
}

static void log_outcome(const struct run *run, const struct store_save *save)
{
    const char *type = save->address.type;
    const struct standing *standing = &save->standing;
    for (size_t i = 0; i < save->changes.warning_count; i++)
        log_instance(LOG_WARNING, type, run->id, "warning %s: %s", save->changes.warnings[i].kind,
                     save->changes.warnings[i].message);
    if (save->release == RELEASE_CRASH)
        log_instance(LOG_WARNING, type, run->id, "the run crashed: %s", save->crash);
    else if (standing->status == INSTANCE_SUSPENDED || standing->status == INSTANCE_FAILED)
        log_instance(LOG_WARNING, type, run->id, "%s: %s", instance_status_name(standing->status),
                     standing->reason ? standing->reason : "");
}

static struct save *submit(struct run *run, struct store_op *op)
{
    const struct work *work = run->work;
    struct store_save *request = &op->save;
    request->row = run->row;
    memcpy(request->owner, run->owner->id, ID_SIZE);
    request->fence = run->fence;
    request->serial = ++run->saved.serial;
    request->signal = run->mail.signal;
    request->keep_rounds = request->standing.starts_over ? work->service->keep_rounds : 0;
    request->restart_on_unread =
        request->standing.status == INSTANCE_COMPLETED && work->service->restart_on_unread;
    bool begins_anew = request->standing.starts_over || request->restart_on_unread;
    request->address = begins_anew ? service_address(work->service) : address_copy(&work->address);
    if (request->changes.action_list_count > 0)
        address_action_lists(run, op);
    log_outcome(run, request);

    struct save *save = run->saved.newest = memory_zeroed(sizeof(*save));
    save->run = run_ref(run);
    budget_move(&save->hold, &run->saved.unsaved);
    save->progress = request->changes.record_count > 0;
    save->only_notes = !save->progress && request->changes.try_count > 0;
    run->saved.progressed |= save->progress;
    run_submit(run, op, on_saved, save);
    return save;
}

static struct store_op *new_save(struct changes *changes)
{
    struct store_op *op = store_op_new(STORE_SAVE);
    op->save.changes = *changes;
    *changes = (struct changes){0};
    return op;
}

void run_save_release(struct run *run, struct standing *standing, struct changes *changes)
{
    struct store_op *op = new_save(changes);
    op->save.release = run->release;
    op->save.standing = *standing;
    *standing = (struct standing){0};
    op->save.crash = memory_string(run->crash);
    submit(run, op);
}

static void save_finish(struct run *run, struct flow_decisions *decisions,
                        const struct flow_answer *answer)
{
    struct store_op *op = new_save(&decisions->changes);
    struct error error = {.message = "it finished out of turn"};
    if (flow_over(run->flow)) {
        op->save.release = RELEASE_UNLOAD;
        run_standing(run, &op->save.standing);
    } else {
        frame_check(answer->frame.header, &error);
        op->save.release = RELEASE_CRASH;
        op->save.crash = memory_string(error.message);
    }
    submit(run, op)->finishes = true;
    run_finishing(run);
}

/* A finished or suspended status is stored only when the lock is released, so until then the
 * instance is saved as executing. */
static enum instance_status status_to_save(const struct run *run)
{
    bool idle =
        !run->unload.draining && !flow_over(run->flow) && flow_status(run->flow) == INSTANCE_IDLE;
    return idle ? INSTANCE_IDLE : INSTANCE_EXECUTING;
}

static void save_progress(struct run *run, struct changes *changes)
{
    enum instance_status status = status_to_save(run);
    bool idle = status == INSTANCE_IDLE;
    int64_t timer = idle ? flow_next_timer(run->flow) : NEVER;
    /* Mail for an idle instance may have made the store mark it as executing. */
    bool stale = run->saved.status == INSTANCE_IDLE && run->mail.signal > run->saved.signal;
    if (changes_empty(changes) && status == run->saved.status && timer == run->saved.timer &&
        !stale)
        return;
    struct store_op *op = new_save(changes);
    struct standing *standing = &op->save.standing;
    if (flow_over(run->flow))
        *standing = (struct standing){.status = INSTANCE_EXECUTING, .next_timer = NEVER};
    else
        run_standing(run, standing);
    run->saved.status = status;
    run->saved.timer = timer;
    run->saved.signal = run->mail.signal;
    run->saved.awaits_messages = json_array_size(standing->waiting_for) > 0;
    submit(run, op);
}

static const struct flow_answer *answer_to_finish(const struct run *run,
                                                  const struct flow_decisions *decisions)
{
    for (size_t i = 0; run->finish && i < decisions->answer_count; i++)
        if (decisions->answers[i].last && call_of(&decisions->answers[i]) == run->finish)
            return &decisions->answers[i];
    return NULL;
}

void run_save_begin(struct run *run, const struct store_loaded *loaded)
{
    run->saved = (struct run_save){.status = INSTANCE_EXECUTING,
                                   .timer = NEVER,
                                   .serial = loaded->serial,
                                   .signal = loaded->signal,
                                   .committed_at = clock_monotonic()};
}

void run_save_hold(struct run *run, struct budget_hold *request)
{
    budget_move(&run->saved.unsaved, request);
}

void run_save_decisions(struct run *run)
{
    struct flow_decisions decisions = {0};
    flow_take(run->flow, &decisions);
    const struct flow_answer *last = answer_to_finish(run, &decisions);
    if (last)
        save_finish(run, &decisions, last);
    else
        save_progress(run, &decisions.changes);
    budget_set(&run->saved.unsaved, 0);
    if (run->saved.newest) {
        hold_answers(run->saved.newest, &decisions);
    } else {
        run->saved.committed_set = decisions.number;
        send_answers(run, &decisions);
    }
    flow_decisions_clear(&decisions);
    if (!run->flow)
        return;
    run_weigh(run);
    flow_release(run->flow, run->saved.committed_set, store_client_now(run->host), &decisions);
    send_answers(run, &decisions);
    flow_decisions_clear(&decisions);
}
