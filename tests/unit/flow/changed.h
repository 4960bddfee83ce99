/* What the tests of changed code share. */
#pragma once

#include "tests/unit/flow/drive.h"

void assert_misfit(const char *recorded, const char *found);

void assert_needs_force(const char *risk, const char *recorded);

void accept_changes(void);

/* Returns the newest action, which must be of that kind. */
const struct lock_request *asked_of_lock(enum action_kind kind);

void grant_lock(void);

/* Returns whether the step ran. */
bool once(int64_t handle, const char *name);
