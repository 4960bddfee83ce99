/* The run that this process belongs to, as its environment tells, and how to end that run's code
 * from within. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* NULL outside a run. */
const char *run_env_token(void);
int64_t run_env_handle(void);
bool run_env_in_step(void);

/* The descriptor of the run's file (see common/run_file.h), or -1. It is opened at the first call,
 * which must not come from two threads at once. */
int run_env_file(void);

/* Whether the run's worker still has the run and is not ending it, so that it is worth waiting for
 * the next host. */
bool run_env_goes_on(void);

/* For trouble that the script must not take for an answer. Waits to be killed with the rest of the
 * run; if nobody is left to do that, kills the run's processes, and itself. */
_Noreturn void run_env_abandon(const char *reason);

/* Ends the code of this scope, which keeps calling after its interruption, so that whoever runs it
 * sees exit 125. */
_Noreturn void run_env_stop_scope(void);
