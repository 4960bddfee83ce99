#include "host/flow/question.h"

#include "host/flow/journal.h"

void question_load(struct flow *flow)
{
    for (size_t i = 0; i < flow->journal.record_count; i++) {
        struct node *node = flow->journal.records[i];
        struct node *question = journal_record(flow, node->entry.question);
        if (question && (!question->reply || !question_answered(question)))
            question->reply = node;
    }
}

void question_take(struct node *receive)
{
    if (!receive->entry.asked)
        return;
    receive->question = receive->parent->question;
    receive->parent->question = receive;
}

/* The state of the atomic scope that holds the reply back, or completed if there is none. */
static enum state commit_state(const struct node *reply)
{
    for (const struct node *above = reply->parent; above; above = above->parent)
        if (entry_has(&above->entry, ENTRY_ATOMIC))
            return above->entry.state;
    return STATE_COMPLETED;
}

bool question_answered(const struct node *receive)
{
    if (!receive->reply)
        return false;
    enum state state = commit_state(receive->reply);
    return state == STATE_COMPLETED || !state_is_outcome(state);
}

/* An inner scope counts as part of the one around it, since an atomic scope cannot receive. */
struct node *question_newest_unanswered(struct node *scope)
{
    while (scope->question && scope->question->reply &&
           commit_state(scope->question->reply) == STATE_COMPLETED)
        scope->question = scope->question->question;
    for (struct node *question = scope->question; question; question = question->question)
        if (!question_answered(question))
            return question;
    return scope->entry.kind == KIND_SCOPE ? question_newest_unanswered(scope->parent) : NULL;
}
