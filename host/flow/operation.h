/* What every operation goes through: it is matched with the journal or recorded anew, handed to the
 * rules of its kind, and answered from its entry. A first run and a replay answer by the same path.
 */
#pragma once

#include "host/flow/parse.h"

void operation_open(struct flow *flow, struct body *body, uint64_t caller, enum kind kind,
                    const struct frame *request);

/* Opens a new operation that the worker has begun on a grant, and leaves the rest to the caller. */
struct node *operation_adopt(struct flow *flow, struct body *body, uint64_t caller,
                             const struct parsed_request *parsed);

/* Opens a record that the worker has taken from an offer, as its request would have. */
void operation_replay(struct flow *flow, struct node *node, json_t *undo);

/* These two answer a request without opening or recording an operation. `name` may be NULL. */
void operation_refuse(struct flow *flow, struct body *body, uint64_t caller, const char *op,
                      const char *name, const struct error *error);
void operation_answer_interrupted(struct flow *flow, struct body *body, uint64_t caller,
                                  const char *op, const char *name);

/* Closes the call of an open node that has its outcome. */
void operation_answer(struct flow *flow, struct node *node);

/* Gives an open node its outcome, and answers. */
void operation_conclude(struct flow *flow, struct node *node, enum state state);

/* Ends an open node as interrupted, because it is withdrawn or its body is, and answers. */
void operation_conclude_interrupted(struct flow *flow, struct node *node);
