/* Scopes: plain, with a timeout, synchronized and atomic. */
#pragma once

#include "host/flow/parse.h"

bool scope_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void scope_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void scope_interrupt(struct flow *flow, struct node *node);
void scope_expire(struct flow *flow, struct node *node);
void scope_body_ended(struct flow *flow, struct node *node);

/* The store has carried out or refused an atomic scope's actions, as the entry's error says. */
void scope_committed(struct flow *flow, struct node *node);

/* Takes the locks that the journal says are held, before replay comes to their scopes. */
void scope_restore_locks(struct flow *flow);

/* Releases the locks of a scope that is not open. It takes them again if replay comes to it
 * later. */
void scope_skipped(struct flow *flow, struct node *node);

/* Takes the store's answer to a scope that has asked for a lock on a key. */
void scope_hear_of_lock(struct flow *flow, const struct mail *item);
