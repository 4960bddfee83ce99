/* A step's code while it runs, which is a try or a cleanup: hands it out, hears its progress,
 * watches its time limits, and tells it to stop. step.c decides what follows from its end. */
#pragma once

#include "host/flow/model.h"

void try_begin(struct flow *flow, struct node *node);
void try_begin_cleanup(struct flow *flow, struct node *node);

/* Takes up a first try that was granted at `began`, and tells it of what has happened since. */
void try_adopt(struct flow *flow, struct node *node, int64_t handle, int64_t began);

/* Takes up a try that an earlier host handed out at `began`. It is told of an interruption at
 * `interrupt_at`, which may be NEVER. */
void try_rejoin(struct flow *flow, struct node *node, int64_t handle, int64_t began,
                int64_t interrupt_at);

/* The code has ended, or the flow has given up on it. */
void try_release(struct flow *flow, struct node *node);

/* Answers a `progress` request. */
void try_progress(struct flow *flow, struct node *node, uint64_t caller, const json_t *header);

/* Tells a try of an interruption, once, if its step asked for that. */
void try_interrupt(struct flow *flow, struct node *node);

/* Tells a try to stop, since its step has been withdrawn. */
void try_withdraw(struct flow *flow, struct node *node);

/* Both reach every running try that is not part of an undo. The second does nothing before a
 * `cancel --now` or the instance's deadline. */
void try_interrupt_all(struct flow *flow);
void try_stop_all(struct flow *flow);

/* Whether `cancel --now` or the instance's deadline stops this step's tries. */
bool try_must_stop(const struct flow *flow, const struct node *node);

/* Writes every note that is behind its try. */
void try_note_all(struct flow *flow);

/* Does what is due, now that the node's time in `flow->try_timers` has come. If the code is
 * overdue, it returns a new string that says why, and sets `*status`. Otherwise it returns NULL. */
char *try_review(struct flow *flow, struct node *node, int64_t *status);
