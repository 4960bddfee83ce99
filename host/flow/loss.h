/* What changed code must not lose: the record of a once step, which could then run again, and an
 * undo. Accepting changes is not enough for either, and neither is a cancel. Each check suspends
 * the instance and returns false, unless an operator has forced the changes. */
#pragma once

#include "host/flow/parse.h"

/* Counts the recorded once steps. Call it before replay begins. */
void loss_load(struct flow *flow);

/* The code has come to this record again. */
void loss_reached(struct flow *flow, struct node *node, const struct parsed_request *parsed);

/* The record is about to take these arguments in place of its own. */
void loss_arguments_accepted(struct flow *flow, struct node *node, const char *arguments);

/* Checks an operation that is about to run, which may be a recorded once step under another name or
 * in another place. `reset` is its record if an operator has reset that, and otherwise NULL. */
bool loss_check_new(struct flow *flow, const struct body *body, const struct parsed_request *parsed,
                    const struct node *reset);

/* Whether a once step that replay has not come to could be this one. */
bool loss_has_like(const struct flow *flow, const struct node *step);

/* Checks that a once step is not one that another branch has recorded and no longer comes to. Call
 * it when replay has caught up. */
bool loss_check_moved(struct flow *flow, const struct node *step);

/* Checks that a body whose code has ended has come to its once steps. `found` says what the code
 * did, as in "ends before it". */
bool loss_check_once(struct flow *flow, const struct body *body, const char *found);

/* Checks that the code has made known every undo inside `node` that is due. With `all_due` that is
 * all of them, and otherwise those in failed scopes and lost branches. `found` may be NULL. */
bool loss_check_undos(struct flow *flow, struct node *node, bool all_due, const char *found);
