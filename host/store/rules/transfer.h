/* Carries out what a run does beyond its journal: starts, sends, variables, keys and labels. */
#pragma once

#include "host/store/rules/state.h"

/* Any instance's row may change, that of `source` too: write it before, and read it again after. */
void transfer_apply(struct transaction *tx, const struct state *source,
                    const struct transfer *transfer);

void transfer_set(struct transaction *tx, store_row row, const struct variable *variable);
