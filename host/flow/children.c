#include "host/flow/children.h"

#include "common/backoff.h"
#include "common/clock.h"
#include "common/field.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/operation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    DEFAULT_BACKOFF = 1000,
    DEFAULT_MAX_BACKOFF = 300000,
    MOST_RETRIES = 1000000,
};

static char *id_of_try(const char *first_id, int64_t attempt)
{
    return memory_format("%s.try%" PRId64, first_id, attempt);
}

bool children_parse_call(struct parsed_request *parsed, int64_t now, struct error *error)
{
    struct step_policy *policy = &parsed->policy;
    policy->backoff = DEFAULT_BACKOFF;
    if (!actions_parse_start(parsed, now, error) ||
        !field_integer(parsed->request->header, "retries", 0, MOST_RETRIES, &policy->retries,
                       error) ||
        !parse_duration(parsed, "backoff", &policy->backoff, error) ||
        !parse_check_time(clock_after(now, policy->backoff), error))
        return false;
    const char *id = json_string_value(parse_optional(parsed, "instance"));
    if (!id || policy->retries == 0)
        return true;
    char *last = id_of_try(id, policy->retries + 1);
    bool fits = strlen(last) <= LIMIT_NAME_BYTES;
    free(last);
    return fits ||
           error_set(error, ERROR_LIMIT,
                     "the id leaves no room for \".try\" and a number within its limit of %d bytes",
                     LIMIT_NAME_BYTES);
}

bool children_parse_cancel(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    return field_flag(parsed->request->header, "now", &(bool){false}, error);
}

static void add_action(struct flow *flow, int64_t record, struct action action)
{
    struct action_list *list = actions_new_list(flow, record);
    *APPEND(list->actions, list->action_count) = action;
}

static void join(struct flow *flow, const struct node *node)
{
    add_action(flow, node->number,
               (struct action){.kind = ACTION_JOIN,
                               .name = memory_string(node->entry.name),
                               .request = key_lock_describe_wait(flow, node)});
}

/* The gap between tries is the new child's delay, so the call needs no timer of its own. */
static void make_retry(const struct flow *flow, const struct entry *entry, int64_t backoff,
                       struct start *start)
{
    char *first_id = start->id;
    start->id = id_of_try(first_id, entry->tries + 1);
    free(first_id);
    uint64_t random = ((flow->options.seed ^ entry_step_hash(entry)) + (uint64_t)entry->tries) *
                      UINT64_C(0x9e3779b97f4a7c15);
    int64_t gap = backoff_delay(backoff, MAX(backoff, DEFAULT_MAX_BACKOFF), entry->tries, random);
    start->not_before = MIN(clock_after(entry->last_try_ended, gap), LIMIT_TIME_MS);
}

static void call(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    struct action action = actions_make(flow, node, parsed, parsed->request->payload);
    if (entry->tries > 0)
        make_retry(flow, entry, parsed->policy.backoff, &action.start);
    free(entry->counterpart);
    entry->counterpart = memory_string(action.start.id);
    free(entry->ending);
    entry->ending = NULL;
    entry->last_try_ended = 0;
    journal_save(flow, node);
    add_action(flow, node->number, action);
}

static void drop_request(struct flow *flow, struct node *node)
{
    if (!node->retried_call)
        return;
    flow->retried_call_bytes -= blob_size(node->retried_call->request.payload);
    frame_clear(&node->retried_call->request);
    free(node->retried_call);
    node->retried_call = NULL;
}

/* The input is not stored, so a call that may need it again keeps its request while it is open. */
static void keep_request(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    const struct frame *request = parsed->request;
    node->retried_call = memory_zeroed(sizeof(*node->retried_call));
    *node->retried_call = (struct retried_call){
        {json_deep_copy(request->header), blob_ref(request->payload)}, parsed->policy.backoff};
    flow->retried_call_bytes += blob_size(request->payload);
}

static void begin(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    journal_set_state(flow, node, STATE_WAITING);
    journal_save(flow, node);
    if (entry->kind == KIND_JOIN) {
        entry->counterpart = memory_string(entry->name);
        join(flow, node);
    } else {
        entry->retries = parsed->policy.retries;
        call(flow, node, parsed);
    }
}

/* A replay may lack the input, as when its file has gone. It must not call a child without it. */
static void give_up(struct flow *flow, struct node *node, const struct error *problem)
{
    entry_set_error(&node->entry, problem->code, error_exit_status(problem->code),
                    problem->message);
    free(node->entry.ending);
    node->entry.ending = NULL;
    operation_conclude(flow, node, STATE_FAILED);
}

void children_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    bool has_input = parsed->problem.code == ERROR_NONE;
    if (entry->state == STATE_NEW)
        begin(flow, node, parsed);
    if (entry_ended(entry)) {
        operation_answer(flow, node);
    } else if (node->parent->body->interruption) {
        children_interrupt(flow, node);
    } else if (entry->ending && !has_input) {
        give_up(flow, node, &parsed->problem);
    } else {
        if (entry->ending)
            call(flow, node, parsed);
        if (entry->retries > 0 && has_input)
            keep_request(flow, node, parsed);
    }
}

static void cancel_child(struct flow *flow, const struct node *node)
{
    add_action(
        flow, 0,
        (struct action){.kind = ACTION_CANCEL, .name = memory_string(node->entry.counterpart)});
}

void children_interrupt(struct flow *flow, struct node *node)
{
    if (node->entry.kind == KIND_JOIN)
        add_action(flow, 0,
                   (struct action){.kind = ACTION_LEAVE,
                                   .name = memory_string(node->entry.name),
                                   .joiner = node->number});
    else
        cancel_child(flow, node);
    drop_request(flow, node);
    operation_conclude_interrupted(flow, node);
}

/* A call that is still waiting and has an `ending` starts its next child as soon as it is open. */
static bool try_again(struct flow *flow, struct node *node, const struct mail *outcome)
{
    struct entry *entry = &node->entry;
    const struct retried_call *kept = node->retried_call;
    if (entry->retries == 0 || (node->open && !kept) ||
        strcmp(entry->ending, instance_status_name(INSTANCE_FAILED)) != 0)
        return false;
    entry->retries--;
    entry->tries++;
    entry->last_try_ended = outcome->sent;
    journal_save(flow, node);
    if (kept)
        call(flow, node,
             &(struct parsed_request){
                 .kind = KIND_CALL, .request = &kept->request, .policy.backoff = kept->backoff});
    return true;
}

bool children_wait_on(struct flow *flow, struct node *node, const struct mail *outcome)
{
    struct entry *entry = &node->entry;
    if (entry->kind == KIND_JOIN && outcome->code == ERROR_UNAVAILABLE) {
        join(flow, node);
        return true;
    }
    if (outcome->code == ERROR_FAILED && outcome->sender) {
        entry->ending = memory_string(outcome->sender);
        if (try_again(flow, node, outcome))
            return true;
    }
    entry->tries += entry->tries > 0;
    drop_request(flow, node);
    return false;
}

static bool is_call_in(const struct node *node, enum state state)
{
    return node->entry.kind == KIND_CALL && node->entry.state == state && node->entry.counterpart;
}

void children_hurry(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++)
        if (is_call_in(flow->journal.records[i], STATE_INTERRUPTED))
            cancel_child(flow, flow->journal.records[i]);
}

void children_cancel_unreached(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++)
        if (is_call_in(flow->journal.records[i], STATE_WAITING))
            cancel_child(flow, flow->journal.records[i]);
}
