#include "host/flow/finish.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/flow/children.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/order.h"
#include "host/flow/replay_check.h"
#include "host/flow/undo.h"

#include <stdlib.h>

static void decide_outcome(struct flow *flow, struct node *node)
{
    struct entry *entry = &node->entry;
    const struct body *body = flow->root->body;
    entry->ended = flow->now;
    if (flow->cancelled) {
        journal_set_state(flow, node, STATE_INTERRUPTED);
        entry->interruption = INTERRUPTION_CANCEL;
    } else if (flow->timed_out || body->returned_interruption == INTERRUPTION_DEADLINE) {
        journal_set_state(flow, node, STATE_TIMED_OUT);
        entry_set_error(entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    } else if (body->status != 0) {
        char *failure = explain_body_failure(body);
        journal_set_state(flow, node, STATE_FAILED);
        entry_set_error(entry, ERROR_FAILED, body->status, failure);
        free(failure);
    } else {
        journal_set_state(flow, node, STATE_COMPLETED);
    }
}

void finish_workflow_ended(struct flow *flow, struct node *root)
{
    struct node *node = journal_find(flow, root, KIND_FINISH, NULL, 0);
    if (!node)
        node = journal_add(flow, root, KIND_FINISH, NULL, 0);
    if (node->entry.state == STATE_NEW) {
        decide_outcome(flow, node);
        if (node->number)
            journal_save(flow, node);
    }
    node->caller = flow->finish_caller;
    if (node->entry.state != STATE_COMPLETED || flow->cancelled)
        undo_hand_over(root, node);
    undo_run(flow, node);
}

bool finish_needs_no_undo(const struct flow *flow, const json_t *header)
{
    const struct node *root = flow->root;
    if (!TAILQ_EMPTY(&root->body->open))
        return false;
    return TAILQ_EMPTY(&root->undos) ||
           (json_integer_value(json_object_get(header, "status")) == 0 &&
            !root->body->interruption && !root->body->returned_interruption &&
            !journal_find(flow, root, KIND_FINISH, NULL, 0));
}

void finish_undos_ended(struct flow *flow, struct node *node)
{
    if (flow->status != INSTANCE_EXECUTING)
        return;
    if (flow->cancelled || node->entry.state != STATE_COMPLETED)
        children_cancel_unreached(flow);
    if (flow->cancelled) {
        flow->status = INSTANCE_CANCELLED;
        flow->reason = memory_string("the instance was cancelled");
    } else if (node->entry.state == STATE_COMPLETED) {
        flow->status = INSTANCE_COMPLETED;
    } else {
        flow->status = INSTANCE_FAILED;
        flow->reason = node->entry.state == STATE_TIMED_OUT
                           ? memory_string(explain_cause(INTERRUPTION_DEADLINE))
                           : explain_failure(node);
    }
    order_flush(flow);
    decide_reply(flow, node->caller, json_object(), NULL);
}

static bool check_continue(const struct flow *flow, const struct body *body, const json_t *header,
                           struct error *error)
{
    const char *unreadable = json_string_value(json_object_get(header, "unreadable"));
    if (unreadable)
        return error_set(error, ERROR_INVALID, "%s", unreadable);
    if (body->node != flow->root)
        return error_set(error, ERROR_INVALID,
                         "it must be at the top of the workflow, not in a scope, branch or undo");
    if (!TAILQ_EMPTY(&body->open))
        return error_set(error, ERROR_INVALID, "another operation is still open");
    return true;
}

void finish_continue(struct flow *flow, struct body *body, uint64_t caller,
                     const struct frame *request)
{
    struct error error;
    bool keep_input = false;
    if (!check_continue(flow, body, request->header, &error) ||
        !field_flag(request->header, "keep_input", &keep_input, &error)) {
        operation_refuse(flow, body, caller, "continue", NULL, &error);
    } else if (body->interruption) {
        operation_answer_interrupted(flow, body, caller, "continue", NULL);
    } else if (replay_check_continue(flow, body)) {
        flow->starts_over = true;
        flow->result = blob_ref(keep_input ? flow->input : request->payload);
    }
}
