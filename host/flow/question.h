/* The questions that receives have taken, and which of them have been answered. */
#pragma once

#include "host/flow/model.h"

/* Links each recorded reply to its question. */
void question_load(struct flow *flow);

/* The code is about to get what this receive took. If that is a question, it becomes the `question`
 * of the scope's node, and the scope's previous one becomes its own. */
void question_take(struct node *receive);

/* Whether the receive's question has a reply that has taken effect, or that is going to if its
 * atomic scope commits. */
bool question_answered(const struct node *receive);

/* Returns the receive that a reply in this scope is for if it names none, or NULL. */
struct node *question_newest_unanswered(struct node *scope);
