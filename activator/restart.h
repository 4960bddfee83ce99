/* The old activator's side of `rouse restart`.
 *
 * It first runs the installed program to ask whether that can take over. If so, the host hands its
 * clients on and exits. Once nothing is left but the survivors, the activator writes its state down
 * and executes that program. takeover.h describes the state, and reads it. */
#pragma once

#include "activator/context.h"

/* Begins the check. The host is told of its outcome. */
void restart_check(struct activator *activator);
void restart_checker_reaped(struct activator *activator, int status);

/* Executes the new program when the time has come, and then does not return unless that fails.
 * Returns when to call again. */
int64_t restart_review(struct activator *activator, int64_t now);

/* Gives up whatever is under way. */
void restart_clear(struct restart *restart);
