/* The run that this process belongs to, as its environment tells, and how to end that run's code
 * from within. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* NULL outside a run. */
const char *run_env_token(void);
int64_t run_env_handle(void);
bool run_env_in_step(void);

/* For trouble that the script must not take for an answer. Waits to be killed with the rest of the
 * run; if nobody is left to do that, kills the run's processes above this one, and itself. */
_Noreturn void run_env_abandon(const char *reason);

/* Ends the code of this scope, which keeps calling after its interruption, so that whoever runs it
 * sees exit 125. */
_Noreturn void run_env_stop_scope(void);
