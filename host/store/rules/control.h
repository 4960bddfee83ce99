/* Carries out operators' commands. */
#pragma once

#include "host/store/rules/state.h"

/* Cancels an unfinished instance, and leaves writing `state` to the caller. */
void control_cancel_instance(struct transaction *tx, struct state *state, bool now);
