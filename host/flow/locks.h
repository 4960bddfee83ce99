/* The variables that synchronized and atomic scopes hold, and the scopes that wait for them. A
 * scope takes all its variables at once or none, so there is no deadlock. */
#pragma once

#include "host/flow/model.h"

void locks_init(struct locks *locks);
void locks_clear(struct locks *locks);

/* Takes the scope's variables, or else queues it and returns false. */
bool locks_take(struct locks *locks, struct node *scope);
void locks_stop_waiting(struct node *scope);

/* Calls `enter` for each waiting scope that has now got its variables. */
void locks_release(struct flow *flow, struct node *scope,
                   void (*enter)(struct flow *flow, struct node *scope));
