#include "host/flow/sleep.h"

#include "common/clock.h"
#include "common/field.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"

bool sleep_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    int64_t duration = -1;
    if (!parse_optional(parsed, "duration") == !parse_optional(parsed, "until"))
        return error_set(error, ERROR_INVALID, "give either `duration` or `until`");
    if (!parse_duration(parsed, "duration", &duration, error) ||
        !field_integer(parsed->request->header, "until", INT64_MIN, NEVER, &parsed->until, error))
        return false;
    if (duration >= 0) {
        parsed->duration = duration;
        parsed->until = clock_after(now, duration);
    } else if (parsed->until < 0) {
        parsed->until = 0;
    }
    return parse_check_time(parsed->until, error);
}

void sleep_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (entry->state == STATE_NEW) {
        journal_set_state(flow, node, STATE_WAITING);
        entry->flags |= ENTRY_BEGUN;
        entry->until = parsed->until;
        entry->duration = parsed->duration;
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
