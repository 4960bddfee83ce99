/* Carries running steps from one host to the next, across a restart or a crash.
 *
 * A worker that rejoins outlives its host. The next host takes its owner over in the store, and
 * makes a stranded run of each instance that it holds. Such a run only takes the outcomes of the
 * tries that were under way. When the worker has handed the last one in, it ends the run, and the
 * instance is loaded afresh. The worker is given nothing new, since its program may be outdated. */
#pragma once

#include "host/engine/run.h"

void handover_open(struct host *host);
void handover_close(struct host *host);

/* Takes over the workers that the activator vouches for, which host.h describes. Call it once,
 * after dead_owners_open() and before the poll opens. `crashed` says that the last host died
 * unasked. */
void worker_adopt_all(struct host *host, const json_t *workers, bool crashed);

/* Begins to stop the workers that cannot outlive this host. All other work goes on. */
void workers_prepare_handover(struct host *host);

/* Whether none of those holds anything any more. */
bool workers_can_hand_over(struct host *host);

/* Answers the `register` of an adopted worker, once its runs are known. `tokens` are those of the
 * runs that the worker still has. */
void handover_rejoin(struct worker *worker, struct call *call, const json_t *tokens);

/* Whether `token` may be that of a run which has not been read from the store yet. */
bool handover_expects(struct host *host, const char *token);

/* Stops a stranded run whose worker has handed in all that it had. */
void handover_stop_run(struct run *run);
