#include "host/flow/sleep.h"

#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"

void sleep_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (entry->state == STATE_NEW) {
        entry->state = STATE_WAITING;
        entry->flags |= ENTRY_BEGUN;
        entry->until = parsed->until;
        journal_save(flow, node);
    }
    if (entry_ended(entry))
        operation_answer(flow, node);
    else if (node->parent->body->interruption)
        operation_conclude_interrupted(flow, node);
    else
        timers_set(&flow->timers, node);
}

void sleep_expire(struct flow *flow, struct node *node)
{
    operation_conclude(flow, node, STATE_COMPLETED);
}
