#include "host/flow/decide.h"

#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <stdlib.h>

static void answer(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload,
                   bool last)
{
    if (!caller) {
        json_decref(header);
        return;
    }
    *APPEND(flow->decisions.answers, flow->decisions.answer_count) = (struct flow_answer){
        .caller = caller,
        .frame = {.header = header, .payload = blob_ref(payload)},
        .last = last,
    };
}

void decide_reply(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload)
{
    answer(flow, caller, header, payload, true);
}

void decide_directive(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload)
{
    answer(flow, caller, header, payload, false);
}

void decide_refuse(struct flow *flow, uint64_t caller, const struct error *error)
{
    decide_reply(flow, caller, decide_error(error->code, error->message), NULL);
}

json_t *decide_error(enum error_code code, const char *message)
{
    return json_pack("{ss so}", "error", error_name(code), "message", text_json(message));
}

void decide_consume(struct flow *flow, int64_t number)
{
    struct changes *changes = &flow->decisions.changes;
    /* A save consumes first and restores afterwards, so it cannot consume a message that it also
     * restores. Leaving the message out of the restored ones has the same effect. */
    for (size_t i = changes->restored_count; i-- > 0;) {
        if (changes->restored[i].number == number) {
            mail_clear(&changes->restored[i]);
            changes->restored[i] = changes->restored[--changes->restored_count];
            return;
        }
    }
    *APPEND(changes->consumed, changes->consumed_count) = number;
}

void decide_suspend(struct flow *flow, enum suspension suspension, char *reason)
{
    if (flow->status == INSTANCE_SUSPENDED && suspension != SUSPENSION_IN_DOUBT) {
        free(reason);
        return;
    }
    free(flow->reason);
    flow->reason = reason;
    flow->status = INSTANCE_SUSPENDED;
    flow->suspension = suspension;
}

static char *shortened(const char *message)
{
    return memory_format("%.*s", (int)utf8_prefix(message, LIMIT_REASON_BYTES), message);
}

void decide_warn(struct flow *flow, const char *kind, const char *message)
{
    char *kept = shortened(message);
    changes_warn(&flow->decisions.changes, kind, kept);
    free(kept);
}

bool decide_suspect(struct flow *flow, const char *kind, enum suspension suspension,
                    const char *message)
{
    /* An instance that is cancelled, timed out or finished must be allowed to end. */
    bool ends = flow->cancelled || flow->timed_out || flow->starts_over ||
                (flow->status != INSTANCE_EXECUTING && flow->status != INSTANCE_SUSPENDED);
    bool suspends =
        flow->options.strict && !flow->options.stranded && !flow->accepts_changes && !ends;
    if (suspends)
        decide_suspend(flow, suspension, shortened(message));
    else
        decide_warn(flow, kind, message);
    return !suspends;
}

bool decide_paused(const struct flow *flow)
{
    return flow->draining || flow->overdue || flow->starts_over ||
           flow->status != INSTANCE_EXECUTING;
}

void decide_busy(struct flow *flow, bool *flag, bool busy)
{
    if (busy && !*flag)
        flow->busy++;
    else if (!busy && *flag)
        flow->busy--;
    *flag = busy;
}
