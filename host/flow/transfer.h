/* Operations that the store carries out, exactly once, with the save that records them: start,
 * send, call, label and bind, and the commit of an atomic scope. Their outcome comes back as mail.
 */
#pragma once

#include "host/flow/ask.h"

void transfer_open(struct flow *flow, struct node *node, const struct ask *ask);
void transfer_interrupt_call(struct flow *flow, struct node *node);

/* Answers `dir`. It needs no record, since the store keeps the name and cannot refuse it. */
void transfer_pin(struct flow *flow, const struct body *body, uint64_t caller);

/* Commits what an atomic scope has held back. Returns false if scope_committed() is to follow. */
bool transfer_commit(struct flow *flow, struct node *scope);
void transfer_discard(struct group *group);

void transfer_outcome(struct flow *flow, const struct mail *mail);
