#include "host/flow/patched.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/occurrence.h"
#include "host/flow/operation.h"
#include "host/flow/replay_check.h"

#include <stdlib.h>

/* No operation's name has a newline, so a marker does not count as a use of a step's name. */
static int64_t next_occurrence(struct body *body, const char *name)
{
    char *key = memory_format("\n%s", name);
    int64_t occurrence = occurrence_use(body, key);
    free(key);
    return occurrence;
}

void patched_answer(struct flow *flow, struct body *body, uint64_t caller, const json_t *header)
{
    struct error error;
    const char *name = NULL;
    if (!field_required_name(header, "name", &name, &error)) {
        operation_refuse(flow, body, caller, "patched", NULL, &error);
        return;
    }
    int64_t occurrence = next_occurrence(body, name);
    struct node *node = journal_find(flow, body->node, KIND_PATCHED, name, occurrence);
    bool patched = node ? node->entry.status == 0 : replay_check_on_new_ground(flow, body->node);

    if (node) {
        journal_visit(node);
    } else if (journal_has_room(flow, body->node, 1, &error)) {
        node = journal_add(flow, body->node, KIND_PATCHED, name, occurrence);
        node->entry.status = patched ? 0 : 1;
        journal_conclude(flow, node, STATE_COMPLETED);
    } else if (patched) {
        /* A full journal must still replay, so only new ground is refused. */
        operation_refuse(flow, body, caller, "patched", name, &error);
        return;
    }
    json_t *reply = json_pack("{sb}", "patched", patched);
    decide_reply(flow, caller, replay_check_mark_replaying(flow, body->node, reply), NULL);
}
