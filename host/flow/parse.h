/* Reads a request for an operation, and refuses what is wrong with it whatever the journal says. */
#pragma once

#include "host/flow/model.h"

/* Everything in it belongs to the request. */
struct parsed_request {
    enum kind kind;
    const char *name;
    const struct frame *request;
    bool concurrent;
    int64_t flags; /* for the entry */
    int64_t until; /* a sleep's end, or a timeout's; NEVER without one */
    json_t *undo;

    const char *arguments;
    struct step_policy policy;
    const char *value; /* a label's */
    json_t *sync;
    int64_t count, limit;

    /* What is wrong with its payload. A recorded operation no longer needs one, so this fails only
     * a new operation, and is recorded as its outcome. */
    struct error problem;
};

/* `ask->name` is set as soon as it is known, so that a refusal can use it. */
bool parse_request(struct parsed_request *parsed, enum kind kind, const struct frame *request,
                   const struct body *body, int64_t now, struct error *error);
