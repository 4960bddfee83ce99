#include "host/flow/sleep.h"

#include "host/flow/journal.h"
#include "host/flow/operate.h"
#include "host/flow/timers.h"

void sleep_open(struct flow *flow, struct node *node, const struct ask *ask)
{
    struct entry *entry = &node->entry;
    if (entry->state == STATE_NEW) {
        entry->state = STATE_WAITING;
        entry->flags |= ENTRY_BEGUN;
        entry->until = ask->until;
        journal_save(flow, node);
    }
    if (entry_ended(entry))
        operate_answer(flow, node);
    else if (node->parent->body->interruption)
        operate_land(flow, node);
    else
        timers_set(&flow->timers, node);
}

void sleep_expire(struct flow *flow, struct node *node)
{
    operate_conclude(flow, node, STATE_COMPLETED);
}
