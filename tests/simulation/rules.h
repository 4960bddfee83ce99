/* What must hold whatever the program and the faults, judged by what the worker and the store see.
 * A broken rule is printed, and aborts. */
#pragma once

#include "tests/simulation/world.h"

void rules_require(bool holds, int statement, const char *rule);

void rules_try(struct world *world, const struct statement *step, const char *key, int64_t attempt);
void rules_cleanup(struct world *world, const struct statement *step);

/* A stranded flow has answered the try of `thread`. */
void rules_handed_in(struct world *world, const struct thread *thread,
                     const struct flow_answer *answer);

void rules_undo(struct world *world, const struct statement *caller, const struct statement *done,
                const struct blob *output);
void rules_answer(struct world *world, const struct statement *statement,
                  const struct frame *reply);
void rules_order(struct world *world, const struct flow_answer *answer);
void rules_committed(struct world *world, const struct save *save);

/* An operator has said what became of a step in doubt, or has had failures tried again. */
void rules_resolved(struct world *world, const struct statement *step);
void rules_retried(struct world *world);

void rules_finished(const struct world *world);
