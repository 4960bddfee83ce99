/* A worker's side of grants: its threads begin tries without waiting for the flow. A thread may
 * keep a grant for any length of time, so that anything can come between that and its request. */
#pragma once

#include "tests/simulation/world.h"

/* Has the flow add a grant to an answer that is about to be heard, as the host would. */
void grants_add(struct world *world, const struct flow_answer *answer);

/* Gives `thread` the grant of the frame that wakes it, if that has one. */
void grants_keep(struct world *world, struct thread *thread, const struct frame *frame);

/* Uses up the thread's grant. If it is taken for `request`, this marks that and returns the try's
 * directive. */
json_t *grants_take(struct world *world, struct thread *thread, json_t *request);
