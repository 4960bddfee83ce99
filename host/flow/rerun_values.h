/* Works out the variables, labels and keys of an instance whose journal is rewound. */
#pragma once

#include "common/rewind.h"
#include "host/flow/rerun_cut.h"

/* Fills in `values` and `keys`. It fails if the earlier value of a variable was not recorded. */
bool rerun_values(const struct flow *flow, const enum fate *fates, bool round_start_known,
                  struct rewind *rewind, struct error *error);
