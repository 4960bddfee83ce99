/* Gives up the activator's privileges, in a process that it has just forked. */
#pragma once

#include "config/config.h"

/* Makes system calls only. False, with errno set, if it may not. It cancels PR_SET_PDEATHSIG. */
bool identity_assume(const struct config_identity *identity);
