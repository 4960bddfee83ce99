/* Decides when a run may be granted its next try, and keeps a grant from overtaking an operator.
 *
 * A grant lasts only a moment. A command that stops steps from beginning is acknowledged once the
 * grants that it came too late for have lapsed. */
#pragma once

#include "host/engine/run.h"

/* Adds a grant to an answer that is about to be sent, if one is due. */
void run_grant_add(struct run *run, const struct flow_answer *answer);

/* Ends `call` with an empty reply, once no grant that has been given so far can be taken. */
void run_grant_acknowledge(struct call *call);

void run_grants_open(struct host *host);
void run_grants_close(struct host *host);
