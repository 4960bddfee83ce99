#include "host/flow/ask.h"

#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/journal.h"
#include "host/flow/key_lock.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"

#include <inttypes.h>

bool ask_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    return actions_parse_send(parsed, now, error) && parse_timeout(parsed, now, error);
}

static void begin(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    journal_set_state(flow, node, STATE_WAITING);
    node->entry.until = parsed->until;
    journal_save(flow, node);

    struct action action = actions_make(flow, node, parsed, parsed->request->payload);
    action.send.asks = true;
    action.request = key_lock_describe_wait(flow, node);
    /* A question without a reply may have had its effect, so a retry keeps its key. Only one that
     * was rejected is put anew. */
    if (!action.send.dedupe)
        action.send.dedupe = memory_format("%s-%" PRId64 ".%" PRId64, flow->incarnation,
                                           node->number, node->entry.rejections);
    node->entry.counterpart = memory_string(action.send.id);
    struct action_list *list = actions_new_list(flow, node->number);
    *APPEND(list->actions, list->action_count) = action;
}

/* The question stands, but the store must no longer count the wait as part of a deadlock. */
static void leave(struct flow *flow, const struct node *node)
{
    struct action_list *list = actions_new_list(flow, 0);
    *APPEND(list->actions, list->action_count) =
        (struct action){.kind = ACTION_LEAVE, .joiner = node->number};
}

void ask_interrupt(struct flow *flow, struct node *node)
{
    leave(flow, node);
    operation_conclude_interrupted(flow, node);
}

void ask_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    if (node->entry.state == STATE_NEW)
        begin(flow, node, parsed);
    if (entry_ended(&node->entry))
        operation_answer(flow, node);
    else if (node->parent->body->interruption)
        ask_interrupt(flow, node);
    else
        timers_set(&flow->timers, node);
}

void ask_expire(struct flow *flow, struct node *node)
{
    leave(flow, node);
    entry_set_error(&node->entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    operation_conclude(flow, node, STATE_TIMED_OUT);
}
