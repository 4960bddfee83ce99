/* Adds to a flow's decisions: answers, changes to variables and mail, and suspensions. */
#pragma once

#include "host/flow/model.h"

/* Both take `header` and share `payload`. */
void decide_reply(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload);
void decide_directive(struct flow *flow, uint64_t caller, json_t *header, struct blob *payload);

/* A new header for a failure. */
json_t *decide_error(enum error_code code, const char *message);

void decide_consume(struct flow *flow, int64_t number);

/* Takes `reason`. The first suspension stands, except that doubt outranks the others. */
void decide_suspend(struct flow *flow, enum suspension suspension, char *reason);

/* Whether no step may begin, and no call be taken up. */
bool decide_paused(const struct flow *flow);

/* Keeps `*flag`, and the count of all such flags that are set, which tells when a flow is idle. */
void decide_busy(struct flow *flow, bool *flag, bool busy);
