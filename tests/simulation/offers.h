/* A worker's side of offers: its threads take recorded outcomes without asking the flow. */
#pragma once

#include "tests/simulation/world.h"

/* Returns `frame` without its offer or grant, as a new frame. */
struct frame offers_strip(const struct frame *frame);

/* Gives the thread the offer that `frame` has, if any. */
void offers_keep(struct world *world, struct thread *thread, const struct frame *frame);

/* Fills in `reply` if the thread takes the answer to `request` from its offer. */
bool offers_take(struct world *world, struct thread *thread, const json_t *request,
                 struct frame *reply);

/* Tells the flow what the thread has taken. It comes before each of the thread's requests. */
void offers_close(struct world *world, struct thread *thread);

void offers_clear(struct run *run);
