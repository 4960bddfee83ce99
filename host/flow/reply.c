#include "host/flow/reply.h"

#include "common/field.h"
#include "common/memory.h"
#include "host/flow/actions.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/question.h"

bool reply_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    (void)now;
    const json_t *header = parsed->request->header;
    return field_integer(header, "question", 0, INT64_MAX, &(int64_t){0}, error) &&
           field_flag(header, "reject", &(bool){false}, error);
}

/* Returns why the receive cannot be answered, or NULL. */
static const char *obstacle(const struct node *question, bool named)
{
    if (!question && !named)
        return "this scope has no unanswered question; one that an inner scope or a branch "
               "received "
               "must be answered there, and a message from `send` takes no reply";
    if (!question || !question->entry.asked)
        return "the message is not a question: it came from `send`, not `ask`";
    if (entry_has(&question->entry, ENTRY_RETURNED))
        return "the question went back to the inbox when its branch lost the race";
    return question_answered(question) ? "the question has been answered already" : NULL;
}

static void begin(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    const json_t *named = parse_optional(parsed, "question");
    struct node *question = named ? journal_record(flow, json_integer_value(named))
                                  : question_newest_unanswered(node->parent);
    const char *refusal = obstacle(question, named != NULL);
    if (refusal) {
        entry_set_error(&node->entry, ERROR_CONFLICT, error_exit_status(ERROR_CONFLICT), refusal);
    } else {
        node->entry.question = question->number;
        question->reply = node;
    }
    journal_conclude(flow, node, refusal ? STATE_FAILED : STATE_COMPLETED);
}

void reply_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct group *atomic = journal_atomic_around(node);
    bool begins = node->entry.state == STATE_NEW;
    if (begins && atomic)
        journal_set_data(flow, node, parsed->request->payload);
    if (begins)
        begin(flow, node, parsed);

    /* A question that a rerun copied was put to the original, so nobody waits for this reply. */
    const struct node *question = journal_record(flow, node->entry.question);
    if (question && (begins || atomic) && !entry_has(&question->entry, ENTRY_COPIED)) {
        struct action action = {
            .kind = ACTION_REPLY,
            .name = memory_string(flow->id),
            .reply = {.number = question->entry.message_number,
                      .rejects = json_is_true(parse_optional(parsed, "reject")),
                      .data = blob_ref(atomic ? node->data : parsed->request->payload)},
        };
        if (atomic) {
            *APPEND(atomic->deferred, atomic->deferred_count) = (struct deferred){node, action};
        } else {
            struct action_list *list = actions_new_list(flow, 0);
            *APPEND(list->actions, list->action_count) = action;
        }
    }
    operation_answer(flow, node);
}
