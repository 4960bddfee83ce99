/* The open operations that have a timer, soonest first. */
#pragma once

#include "host/flow/model.h"

/* Sets, or moves, the node's timer to its entry's `until` or to `due`. NEVER removes it. */
void timers_set(struct timers *timers, struct node *node);
void timers_set_at(struct timers *timers, struct node *node, int64_t due);
void timers_remove(struct timers *timers, struct node *node);

/* The soonest node and its time; NULL and NEVER if there is none. */
const struct node *timers_first(const struct timers *timers);
int64_t timers_next(const struct timers *timers);

/* Removes and returns the soonest node whose time has come, or NULL. */
struct node *timers_pop(struct timers *timers, int64_t now);

void timers_clear(struct timers *timers);
