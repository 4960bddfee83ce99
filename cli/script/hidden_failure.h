/* Warns of an operation that has failed where the script may not notice. */
#pragma once

#include "cli/base/invocation.h"

/* Attaches a warning if `status` is a failure and stdout is the left side of a pipe, whose status a
 * shell drops. */
void hidden_failure_check(const struct invocation *invocation, int status);

/* Attaches the warning that a step's output was past the limit. */
void hidden_failure_refused(const struct invocation *invocation);

/* Warns that `patched` was refused. It stands in a condition, where any failure reads as "no". */
void hidden_failure_patched(const struct invocation *invocation, const struct error *error);
