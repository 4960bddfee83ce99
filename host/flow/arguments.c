#include "host/flow/arguments.h"

#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/explain.h"
#include "host/flow/journal.h"

#include <stdlib.h>
#include <string.h>

bool arguments_check(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (!entry->arguments || !parsed->arguments || strcmp(entry->arguments, parsed->arguments) == 0)
        return true;
    if (!flow->accepts_changes && !flow->cancelled) {
        char *operation = explain_node(node);
        decide_suspend(flow, SUSPENSION_CHANGED_CODE,
                       memory_format("the code no longer fits the journal: the journal has %s as "
                                     "%s, but the code has it as %s",
                                     operation, entry->arguments, parsed->arguments));
        free(operation);
        return false;
    }
    free(entry->arguments);
    entry->arguments = memory_string(parsed->arguments);
    journal_save(flow, node);
    return true;
}
