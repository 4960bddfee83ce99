#include "host/flow/try.h"

#include "common/clock.h"
#include "common/duration.h"
#include "common/field.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/trace.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/timers.h"
#include "host/flow/tracing.h"
#include "host/flow/try_note.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define PROGRESS_BYTES 1024

/* A try gets a note when it has run for this long, and a new one no more often. */
#define NOTE_MS 500

/* The time that a worker has to report an end which has already happened. */
#define REPORT_MS 1000

static void set_timer(struct flow *flow, struct node *node)
{
    const struct open_step *step = node->step;
    int64_t times[] = {step->note_at, step->interrupt_at, step->stall_at,
                       step->stop_at, step->overrun_at,   step->overdue_at};
    int64_t first = NEVER;
    for (size_t i = 0; i < COUNT_OF(times); i++)
        first = MIN(first, times[i]);
    timers_set_at(&flow->try_timers, node, first);
}

/* Returns the time by which code that is told to stop at `time` should have reported its end. */
static int64_t after_grace(const struct flow *flow, int64_t time)
{
    return clock_after(clock_after(time, flow->options.kill_grace), REPORT_MS);
}

static void start(struct flow *flow, struct node *node, int64_t began, bool cleaning)
{
    struct open_step *step = node->step;
    const struct step_policy *policy = &step->policy;
    step->cleaning = cleaning;
    step->interrupted = step->stopped = step->must_end = false;
    step->began = step->noted_at = began;
    step->interrupt_at = step->stop_at = NEVER;
    step->note_at = cleaning ? NEVER : began + NOTE_MS;
    step->stall_at = cleaning ? NEVER : clock_after(flow->now, policy->stall);
    step->overrun_at = cleaning ? NEVER : after_grace(flow, clock_after(began, policy->timeout));
    step->overdue_at = clock_after(began, policy->kill_after);
    TAILQ_INSERT_TAIL(&flow->running, step, running_link);
}

static void hand_out(struct flow *flow, struct node *node, json_t *directive)
{
    char *key = entry_step_key(&node->entry, flow->incarnation);
    json_object_set_new(directive, "key", json_string(key));
    free(key);
    if (node->step->progress)
        json_object_set_new(directive, "progress", text_json(node->step->progress));
    trace_add_fields(directive, tracing_current(flow));
    body_begin(flow, node, node->caller, directive, NULL);
    set_timer(flow, node);
}

void try_begin(struct flow *flow, struct node *node)
{
    const struct entry *entry = &node->entry;
    struct open_step *step = node->step;
    start(flow, node, flow->now, false);
    step->cut_off = false;
    if (step->policy.cleanup)
        try_note_write(flow, node);
    /* This try only makes a lost try's undo known, so it gets a little time to do that. */
    if (try_must_stop(flow, node))
        step->stop_at = clock_after(flow->now, flow->options.kill_grace);
    hand_out(flow, node,
             json_pack("{ss sI sI so}", "do", "try", "attempt", (json_int_t)entry->tries + 1, "now",
                       (json_int_t)flow->now, "place", entry_step_place(entry)));
}

void try_begin_cleanup(struct flow *flow, struct node *node)
{
    /* An operator's `resolve` has set the count of a once step's tries back to 0. */
    int64_t attempt = MAX(node->entry.tries + node->step->cut_off, 1);
    start(flow, node, flow->now, true);
    hand_out(flow, node, json_pack("{ss sI}", "do", "cleanup", "attempt", (json_int_t)attempt));
}

/* Gives a try that is running already its body, under the handle that its worker has. */
static void resume_under(struct flow *flow, struct node *node, int64_t handle, int64_t interrupt_at)
{
    node->step->interrupt_at = interrupt_at;
    if (try_must_stop(flow, node))
        node->step->stop_at = flow->now;
    int64_t unused = MAX(flow->next_handle, handle + 1);
    flow->next_handle = handle;
    body_begin(flow, node, 0, NULL, NULL);
    flow->next_handle = unused;
    set_timer(flow, node);
}

void try_adopt(struct flow *flow, struct node *node, int64_t handle, int64_t began)
{
    start(flow, node, MIN(began, flow->now), false);
    resume_under(flow, node, handle, node->parent->body->interruption ? flow->now : NEVER);
}

void try_rejoin(struct flow *flow, struct node *node, int64_t handle, int64_t began,
                int64_t interrupt_at)
{
    struct open_step *step = node->step;
    start(flow, node, MIN(began, flow->now), false);
    if (step->cut_off)
        step->note_at = NEVER; /* the earlier host wrote its note */
    step->cut_off = false;
    /* The try may have ended in time, with its `end` still on the way. */
    step->overrun_at = MAX(step->overrun_at, flow->now + REPORT_MS);
    step->overdue_at = MAX(step->overdue_at, flow->now + REPORT_MS);
    resume_under(flow, node, handle, interrupt_at);
}

void try_release(struct flow *flow, struct node *node)
{
    body_discard(flow, node->body);
    timers_remove(&flow->try_timers, node);
    TAILQ_REMOVE(&flow->running, node->step, running_link);
}

static bool read_progress(const json_t *header, const char **text, struct error *error)
{
    if (!field_text(header, "text", text, error))
        return false;
    if (!*text)
        return error_set(error, ERROR_INVALID, "progress needs `text`");
    return strlen(*text) <= PROGRESS_BYTES ||
           error_set(error, ERROR_LIMIT, "the progress text is past its limit of %d bytes",
                     PROGRESS_BYTES);
}

void try_progress(struct flow *flow, struct node *node, uint64_t caller, const json_t *header)
{
    struct open_step *step = node->step;
    const char *text = NULL;
    struct error error;
    if (!read_progress(header, &text, &error)) {
        decide_refuse(flow, caller, &error);
        return;
    }
    decide_reply(flow, caller, json_object(), NULL);
    if (step->cleaning || !text)
        return;
    if (!step->stopped)
        step->stall_at = clock_after(flow->now, step->policy.stall);
    if (!step->progress || strcmp(step->progress, text) != 0) {
        free(step->progress);
        step->progress = memory_string(text);
        step->note_at = step->noted_at + NOTE_MS;
    }
    set_timer(flow, node);
}

static json_t *interrupt_directive(const struct node *node)
{
    return json_pack("{ss sI}", "do", "interrupt", "handle", (json_int_t)node->body->handle);
}

void try_interrupt(struct flow *flow, struct node *node)
{
    struct open_step *step = node->step;
    if (step->policy.notify && !step->cleaning && !step->interrupted)
        decide_directive(flow, node->caller, interrupt_directive(node), NULL);
    step->interrupted = true;
}

static void tell_to_stop(struct flow *flow, struct node *node, int64_t status, const char *message)
{
    struct open_step *step = node->step;
    step->stall_at = NEVER;
    if (!step->policy.notify || step->stopped)
        return;
    step->interrupted = step->stopped = true;
    json_t *directive = interrupt_directive(node);
    json_object_set_new(directive, "stop", json_true());
    json_object_set_new(directive, "status", json_integer(status));
    json_object_set_new(directive, "message", json_string(message));
    decide_directive(flow, node->caller, directive, NULL);
}

void try_withdraw(struct flow *flow, struct node *node)
{
    if (!node->step->cleaning)
        tell_to_stop(flow, node, error_exit_status(ERROR_INTERRUPTED),
                     explain_cause(INTERRUPTION_WITHDRAWN));
}

static bool in_undo(const struct node *node)
{
    while (node && node->entry.kind != KIND_UNDO)
        node = node->parent;
    return node != NULL;
}

bool try_must_stop(const struct flow *flow, const struct node *node)
{
    return (flow->cancelled_now || flow->timed_out) && !in_undo(node);
}

static int64_t stop_status(const struct flow *flow)
{
    return error_exit_status(flow->cancelled_now ? ERROR_INTERRUPTED : ERROR_TIMEOUT);
}

static const char *stop_cause(const struct flow *flow)
{
    return explain_cause(flow->cancelled_now ? INTERRUPTION_CANCEL : INTERRUPTION_DEADLINE);
}

static void stop(struct flow *flow, struct node *node)
{
    struct open_step *step = node->step;
    tell_to_stop(flow, node, stop_status(flow), stop_cause(flow));
    step->stop_at = step->overrun_at = NEVER;
    step->must_end = true;
    step->overdue_at = MIN(step->overdue_at, after_grace(flow, flow->now));
}

void try_interrupt_all(struct flow *flow)
{
    struct open_step *step;
    TAILQ_FOREACH (step, &flow->running, running_link)
        if (!in_undo(step->node))
            try_interrupt(flow, step->node);
}

void try_stop_all(struct flow *flow)
{
    struct open_step *step;
    TAILQ_FOREACH (step, &flow->running, running_link) {
        if (step->cleaning || !try_must_stop(flow, step->node))
            continue;
        stop(flow, step->node);
        set_timer(flow, step->node);
    }
}

void try_note_all(struct flow *flow)
{
    struct open_step *step;
    TAILQ_FOREACH (step, &flow->running, running_link) {
        if (step->note_at == NEVER)
            continue;
        try_note_write(flow, step->node);
        set_timer(flow, step->node);
    }
}

static void stall(struct flow *flow, struct node *node)
{
    struct open_step *step = node->step;
    char text[DURATION_TEXT_SIZE];
    char *message =
        memory_format("stalled with no progress for %s", duration_format(step->policy.stall, text));
    tell_to_stop(flow, node, error_exit_status(ERROR_TIMEOUT), message);
    free(message);
    step->overrun_at = MIN(step->overrun_at, after_grace(flow, flow->now));
}

static void warn_of_overrun(struct flow *flow, struct node *node)
{
    struct open_step *step = node->step;
    bool timed_out = clock_after(step->began, step->policy.timeout) <= flow->now;
    char text[DURATION_TEXT_SIZE];
    char *what = explain_node(node);
    char *message =
        memory_format("%s kept running past its %s of %s; `kill_after` would end it", what,
                      timed_out ? "timeout" : "stall limit",
                      duration_format(timed_out ? step->policy.timeout : step->policy.stall, text));
    changes_warn(&flow->decisions.changes, "timeout_overrun", message);
    free(message);
    free(what);
    step->overrun_at = NEVER;
}

static char *explain_overdue(const struct flow *flow, const struct open_step *step, int64_t *status)
{
    char text[DURATION_TEXT_SIZE];
    *status = step->must_end ? stop_status(flow) : error_exit_status(ERROR_TIMEOUT);
    if (step->must_end)
        return memory_format("%s, and the try did not stop, so its worker was killed",
                             stop_cause(flow));
    return memory_format("timed out after %s (kill_after), so its worker was killed",
                         duration_format(step->policy.kill_after, text));
}

char *try_review(struct flow *flow, struct node *node, int64_t *status)
{
    struct open_step *step = node->step;
    if (step->overdue_at <= flow->now)
        return explain_overdue(flow, step, status);
    if (step->stop_at <= flow->now)
        stop(flow, node);
    if (step->stall_at <= flow->now)
        stall(flow, node);
    if (step->interrupt_at <= flow->now) {
        step->interrupt_at = NEVER;
        try_interrupt(flow, node);
    }
    if (step->overrun_at <= flow->now)
        warn_of_overrun(flow, node);
    if (step->note_at <= flow->now)
        try_note_write(flow, node);
    set_timer(flow, node);
    return NULL;
}
