#include "host/flow/interruption.h"

#include "common/clock.h"
#include "host/flow/journal.h"

enum interruption interruption_settle(struct flow *flow, struct node *node)
{
    struct entry *entry = &node->entry;
    if (node == flow->root && flow->cancelled)
        return INTERRUPTION_CANCEL;
    if (node == flow->root)
        return flow->timed_out ? INTERRUPTION_DEADLINE : INTERRUPTION_NONE;
    if (entry->kind == KIND_UNDO)
        return INTERRUPTION_NONE;
    if (entry->kind == KIND_PARALLEL && (entry->code != ERROR_NONE || entry->winner))
        return entry->code != ERROR_NONE ? INTERRUPTION_SIBLING : INTERRUPTION_RACE;
    if (entry->kind == KIND_SCOPE && entry->code == ERROR_TIMEOUT)
        return INTERRUPTION_TIMEOUT;

    enum interruption outer = interruption_settle(flow, node->parent);
    if (outer || entry->kind != KIND_SCOPE || entry_ended(entry) || entry->until > flow->now)
        return outer;
    entry_set_error(entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    journal_save(flow, node);
    return INTERRUPTION_TIMEOUT;
}

int64_t interruption_due(struct flow *flow, struct node *node)
{
    if (interruption_settle(flow, node))
        return flow->now;
    int64_t due = NEVER;
    for (; node && node->entry.kind != KIND_UNDO; node = node->parent)
        if (!entry_ended(&node->entry) && node->entry.until < due)
            due = node->entry.until;
    return due;
}
