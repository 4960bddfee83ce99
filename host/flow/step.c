#include "host/flow/step.h"

#include "common/backoff.h"
#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/flow/body.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"

#include "common/field.h"
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ARGUMENTS_BYTES 1024
#define DEFAULT_BACKOFF 1000
#define DEFAULT_MAX_BACKOFF 300000

static bool check_policy(const struct parsed_request *parsed, struct error *error)
{
    const struct step_policy *policy = &parsed->policy;
    bool polls = policy->every != NEVER;
    if ((parsed->flags & ENTRY_ONCE) && (policy->retries > 0 || polls))
        return error_set(error, ERROR_INVALID, "a once step cannot have retries or `every`");
    if (polls && policy->retries > 0)
        return error_set(error, ERROR_INVALID, "give `every` or `retries`, not both");
    if (!polls && policy->poll_for != NEVER)
        return error_set(error, ERROR_INVALID, "`for` needs `every`");
    return true;
}

bool step_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    const json_t *header = parsed->request->header;
    struct step_policy *policy = &parsed->policy;
    *policy = (struct step_policy){
        .backoff = DEFAULT_BACKOFF, .max_backoff = -1, .every = NEVER, .poll_for = NEVER};
    parsed->undo = parse_optional(parsed, "undo");
    if (!field_text(header, "arguments", &parsed->arguments, error) ||
        !field_integer(header, "retries", 0, INT64_MAX, &policy->retries, error) ||
        !parse_duration(parsed, "backoff", &policy->backoff, error) ||
        !parse_duration(parsed, "max_backoff", &policy->max_backoff, error) ||
        !parse_duration(parsed, "every", &policy->every, error) ||
        !parse_duration(parsed, "for", &policy->poll_for, error) ||
        !field_flag(header, "notify", &policy->notify, error) ||
        !parse_flag(parsed, "once", ENTRY_ONCE, error))
        return false;
    if (policy->max_backoff < 0)
        policy->max_backoff =
            policy->backoff > DEFAULT_MAX_BACKOFF ? policy->backoff : DEFAULT_MAX_BACKOFF;
    if (parsed->arguments && strlen(parsed->arguments) > ARGUMENTS_BYTES)
        return error_set(error, ERROR_LIMIT, "`arguments` is past its limit of %d bytes",
                         ARGUMENTS_BYTES);
    int64_t gap = policy->every != NEVER ? policy->every : policy->backoff;
    return check_policy(parsed, error) && parse_check_time(clock_after(now, gap), error);
}

/* Hashes the step's key. Its record's number would not do, because a try that is lost in a crash
 * may have no record, and the next try must get the same value. */
static uint64_t key_hash(const struct entry *entry)
{
    char *key =
        memory_format("%" PRId64 " %" PRId64 " %s", entry->parent, entry->occurrence, entry->name);
    uint64_t value = text_hash(key);
    free(key);
    return value;
}

static void begin_try(struct flow *flow, struct node *node)
{
    if (decide_paused(flow)) {
        decide_busy(flow, &node->busy, true);
        return;
    }
    if (entry_has(&node->entry, ENTRY_ONCE)) {
        journal_set_state(flow, node, STATE_RUNNING);
        journal_save(flow, node);
    }

    json_t *key = json_sprintf("%s-%016" PRIx64, flow->incarnation, key_hash(&node->entry));
    json_t *directive =
        json_pack("{ss sI so sI}", "do", "try", "attempt", (json_int_t)node->entry.tries + 1, "key",
                  key, "now", (json_int_t)flow->now);
    flow->tries_running++;
    node->try_began = flow->now;
    body_begin(flow, node, node->caller, directive, NULL);
}

void step_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    node->policy = parsed->policy;
    if (entry_ended(entry)) {
        operation_answer(flow, node);
        return;
    }
    bool due = entry->state != STATE_WAITING || entry->until <= flow->now;
    bool may_have_begun =
        entry->state != STATE_WAITING || (due && flow->crashed && !node->advanced);
    if (node->parent->body->interruption && !may_have_begun)
        operation_conclude_interrupted(flow, node);
    else if (due)
        begin_try(flow, node);
    else
        timers_set(&flow->timers, node);
}

void step_interrupt(struct flow *flow, struct node *node)
{
    /* A step has a timer only between tries, which is when it can be interrupted at once. */
    if (node->timer_slot)
        operation_conclude_interrupted(flow, node);
    else if (node->body && node->policy.notify)
        decide_directive(
            flow, node->caller,
            json_pack("{ss sI}", "do", "interrupt", "handle", (json_int_t)node->body->handle),
            NULL);
}

void step_expire(struct flow *flow, struct node *node)
{
    begin_try(flow, node);
}

char *step_explain_wait(const struct flow *flow)
{
    const struct node *node = timers_first(&flow->timers);
    if (!node || node->entry.kind != KIND_STEP || node->policy.every != NEVER)
        return NULL;
    char *failure = explain_failure(node);
    char *reason = memory_format("waiting to retry: %s", failure);
    free(failure);
    return reason;
}

bool step_in_doubt(const struct node *node)
{
    const struct entry *entry = &node->entry;
    return entry->state == STATE_IN_DOUBT ||
           (entry->state == STATE_RUNNING && entry_has(entry, ENTRY_ONCE) && !node->body);
}

void step_suspend_in_doubt(struct flow *flow, struct node *node)
{
    if (node->entry.state != STATE_IN_DOUBT) {
        journal_set_state(flow, node, STATE_IN_DOUBT);
        journal_save(flow, node);
    }
    /* `resolve` settles the oldest first, so that is the one to name. */
    if (flow->oldest_in_doubt && flow->oldest_in_doubt->number < node->number)
        return;
    flow->oldest_in_doubt = node;

    bool failed = node->entry.code != ERROR_NONE;
    char *what = failed ? explain_failure(node) : explain_node(node);
    decide_suspend(flow, SUSPENSION_IN_DOUBT,
                   memory_format("a once step is in doubt: %s%s", what,
                                 failed ? "" : " began, and its run was lost"));
    free(what);
}

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* Returns the time of the step's next try, or NEVER if it gets no more. */
static int64_t next_try(const struct flow *flow, const struct node *node)
{
    const struct step_policy *policy = &node->policy;
    const struct entry *entry = &node->entry;
    if (policy->every != NEVER) {
        int64_t deadline = clock_after(entry->began, policy->poll_for);
        if (flow->now >= deadline)
            return NEVER;
        return earlier(earlier(clock_after(flow->now, policy->every), deadline), LIMIT_TIME_MS);
    }
    if (entry->tries > policy->retries)
        return NEVER;
    uint64_t random = ((flow->options.seed ^ key_hash(entry)) + (uint64_t)entry->tries) *
                      UINT64_C(0x9e3779b97f4a7c15);
    int64_t gap = backoff_delay(policy->backoff, policy->max_backoff, entry->tries, random);
    return earlier(clock_after(flow->now, gap), LIMIT_TIME_MS);
}

static void conclude(struct flow *flow, struct node *node, enum state state, struct blob *output)
{
    node->entry.until = NEVER;
    node->entry.last_try_ended = 0;
    node->entry.interruption = node->parent->body->interruption;
    journal_set_data(node, output);
    operation_conclude(flow, node, state);
}

static void try_failed(struct flow *flow, struct node *node, const struct try_end *end)
{
    struct entry *entry = &node->entry;
    char *message = explain_keep_end(end->message);
    entry_set_error(entry, ERROR_FAILED, end->status, message);
    free(message);

    if (entry_has(entry, ENTRY_ONCE) && !end->certain) {
        journal_set_data(node, end->output);
        step_suspend_in_doubt(flow, node);
        return;
    }
    if (!end->retry || node->parent->body->interruption || entry_has(entry, ENTRY_ONCE)) {
        conclude(flow, node, STATE_FAILED, end->output);
        return;
    }
    entry->until = next_try(flow, node);
    if (entry->until != NEVER) {
        journal_set_state(flow, node, STATE_WAITING);
        entry->last_try_ended = flow->now;
        node->advanced = true;
        journal_save(flow, node);
        timers_set(&flow->timers, node);
    } else if (node->policy.every != NEVER) {
        entry->code = ERROR_TIMEOUT;
        conclude(flow, node, STATE_TIMED_OUT, end->output);
    } else {
        conclude(flow, node, STATE_FAILED, end->output);
    }
}

void step_try_ended(struct flow *flow, struct node *node, const struct try_end *end)
{
    body_discard(flow, node->body);
    flow->tries_running--;
    node->entry.tries++;
    if (flow->options.on_try)
        flow->options.on_try(flow->options.context, flow->now - node->try_began, end->status != 0);
    /* By now the code has requested again any concurrent steps that a crashed run had begun along
     * with this one. */
    node->parent->body->step_may_have_begun = false;
    if (end->status != 0) {
        try_failed(flow, node, end);
        return;
    }
    entry_set_error(&node->entry, ERROR_NONE, 0, NULL);
    conclude(flow, node, STATE_COMPLETED, end->output);
}
