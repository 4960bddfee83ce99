/* Carries out what a run does beyond its journal: starts, sends, variables, keys and labels. */
#pragma once

#include "host/store/rules/state.h"

/* This may change any instance's row, that of `source` included. So write `source` before the call,
 * and read it again afterwards. */
void action_list_apply(struct transaction *tx, const struct state *source,
                       const struct action_list *list);

void action_list_set_variable(struct transaction *tx, store_row row,
                              const struct variable *variable);
