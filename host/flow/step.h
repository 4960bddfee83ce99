/* Steps: tries, retries, polling, and `once` steps that end in doubt. */
#pragma once

#include "host/flow/parse.h"

struct try_end {
    int64_t status;
    const char *message;
    bool retry, certain;
    struct blob *output;
};

bool step_parse(struct parsed_request *parsed, int64_t now, struct error *error);
void step_open(struct flow *flow, struct node *node, const struct parsed_request *parsed);
void step_interrupt(struct flow *flow, struct node *node);
void step_expire(struct flow *flow, struct node *node);
void step_try_ended(struct flow *flow, struct node *node, const struct try_end *end);

/* Whether the journal cannot tell if this once step had its effect. */
bool step_in_doubt(const struct node *node);
void step_suspend_in_doubt(struct flow *flow, struct node *node);

/* If the next timer is a failed step's retry, returns a new string that says so. Otherwise returns
 * NULL. */
char *step_explain_wait(const struct flow *flow);
