/* Adds to a flow's decisions: answers, removals from the inbox, and suspensions. */
#pragma once

#include "host/flow/model.h"

/* Both take `header` and share `payload`. */
void decide_reply(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload);
void decide_directive(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload);

void decide_refuse(struct flow *flow, uint64_t caller, const struct error *error);

/* Returns a new header for a failure. */
json_t *decide_error(enum error_code code, const char *message);

void decide_consume(struct flow *flow, int64_t number);

/* Takes `reason`. The first suspension is kept, except that a step in doubt replaces any other. */
void decide_suspend(struct flow *flow, enum suspension suspension, char *reason);

void decide_warn(struct flow *flow, const char *kind, const char *message);

/* Reports a fault that can only be suspected. It is a warning, unless `strict` is set and no
 * operator has accepted it: then the instance is suspended, and the result is false. */
bool decide_suspect(struct flow *flow, const char *kind, enum suspension suspension,
                    const char *message);

/* Whether the run is ending, so that no step may begin and new calls are left unanswered. */
bool decide_paused(const struct flow *flow);

/* Sets the `busy` flag of a body or a node, and keeps the flow's count of the flags that are set.
 * The flow cannot be idle until that count is 0. */
void decide_busy(struct flow *flow, bool *flag, bool busy);
