/* Judges a flow that is only checking whether the code fits its journal. Such a flow begins no try
 * (step.c) and wakes no code that has not run before (body.c), so it soon comes to rest. */
#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/explain.h"
#include "host/flow/flow.h"
#include "host/flow/journal.h"

#include <stdlib.h>

/* A timer that is this near may be the one that lets concurrent code go on. */
#define NEAR_MS 1000

/* Whether the code around the node has run, or is running, and has not come to it. */
static bool is_unreached(const struct node *node)
{
    return journal_expects(node) && node->parent->body &&
           !kind_table[node->entry.kind].may_be_inserted;
}

static const struct node *first_unreached(const struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++)
        if (is_unreached(flow->journal.records[i]))
            return flow->journal.records[i];
    return NULL;
}

static bool may_reach_more(const struct flow *flow)
{
    for (size_t i = flow->journal.record_count; i-- > 0;) {
        const struct node *node = flow->journal.records[i];
        if (is_unreached(node) && !node->parent->body->ending)
            return true;
    }
    return false;
}

bool flow_check_needed(const struct flow *flow)
{
    return flow->root->unvisited > 0;
}

bool flow_check_over(const struct flow *flow)
{
    if (flow_over(flow))
        return true;
    return !flow_code_running(flow) &&
           (flow_next_timer(flow) > flow->now + NEAR_MS || !may_reach_more(flow));
}

bool flow_check_pretend(struct flow *flow, const struct changes *changes)
{
    bool any = false;
    for (size_t i = 0; i < changes->action_list_count; i++) {
        struct mail outcome = {.kind = MAIL_OUTCOME, .record = changes->action_lists[i].record};
        const struct node *node = outcome.record ? journal_record(flow, outcome.record) : NULL;
        if (node && kind_table[node->entry.kind].may_be_inserted) {
            actions_take_outcome(flow, &outcome);
            any = true;
        }
    }
    return any;
}

/* Returns the operation at which the code waits, if that was recorded after `missed`. Such code has
 * gone past `missed`, and is suspended at its next new operation, however long the wait. */
static const struct node *waits_beyond(const struct node *missed)
{
    const struct body *body = missed->parent->body;
    const struct node *open = TAILQ_FIRST(&body->open);
    bool beyond = open && !body->had_concurrent && open->loaded && open->number > missed->number;
    return beyond ? open : NULL;
}

/* The loss of an undo suspends an instance only when the undo is due, which a check never sees. */
static void warn_of_dropped_undo(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        const struct node *node = flow->journal.records[i], *around = node->parent;
        const struct entry *entry = &node->entry;
        if (!node->visited || node->undo || node->undone || entry->state != STATE_COMPLETED ||
            !entry_has(entry, ENTRY_UNDO) || entry_has(entry, ENTRY_UNDO_WAIVED) ||
            entry_has(entry, ENTRY_COPIED))
            continue;
        /* A completed scope's undo replaces those inside it. */
        while (around && !(around->undo && around->entry.state == STATE_COMPLETED))
            around = around->parent;
        if (around)
            continue;
        char *recorded = explain_node(node);
        char *message = memory_format("the code no longer gives %s an undo, so a failure or a "
                                      "cancel would suspend the instance",
                                      recorded);
        flow_warn(flow, "undo_dropped", message);
        free(message);
        free(recorded);
        return;
    }
}

char *flow_check_verdict(struct flow *flow)
{
    bool suspended = flow->status == INSTANCE_SUSPENDED;
    if (suspended && flow->suspension == SUSPENSION_CHANGED_CODE)
        return memory_string(flow->reason);
    if (!flow_over(flow))
        warn_of_dropped_undo(flow);
    const struct node *missed = first_unreached(flow);
    if (!missed)
        return NULL;

    const struct body *body = missed->parent->body;
    char *recorded = explain_node(missed), *misfit = NULL;
    if (suspended) {
        misfit = memory_format("the journal has %s, but the code is suspended before it: %s",
                               recorded, flow->reason);
    } else if (body->ending && body->status != 0 && !body->returned_interruption &&
               (missed->parent == flow->root || missed->parent->advanced)) {
        char *failure = explain_body_failure(body);
        misfit =
            memory_format("the journal has %s, but the code ends before it: %s", recorded, failure);
        free(failure);
    } else if (waits_beyond(missed)) {
        char *wait = explain_node(waits_beyond(missed));
        misfit = memory_format("the journal has %s, but the code goes past it and waits at %s",
                               recorded, wait);
        free(wait);
    } else {
        char *message = memory_format(
            "the journal has %s, but the code %s before it, so the rest was not checked", recorded,
            body->ending      ? "ends"
            : flow_over(flow) ? "starts over"
                              : "waits for something new");
        flow_warn(flow, "not_reached", message);
        free(message);
    }
    free(recorded);
    return misfit;
}
