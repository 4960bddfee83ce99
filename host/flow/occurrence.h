/* A body may use one name many times. The uses are counted from 0, and a record is found by its
 * name and that number, which is its occurrence. */
#pragma once

#include "host/flow/model.h"

/* The occurrence that the body's next operation of this name will have. `name` may be NULL. */
int64_t occurrence_next(const struct body *body, const char *name);

/* Returns the same, and counts it as used. */
int64_t occurrence_use(struct body *body, const char *name);
