/* Makes an operation that runs code, and follows the host's directives until its last reply. */
#pragma once

#include "cli/base/invocation.h"
#include "common/command.h"
#include "common/frame.h"

struct directive {
    int64_t handle;
    bool quiet; /* for struct command */
    const struct frame *frame;
    json_t *end; /* the report that will be sent, for fields besides the status and message */
};

struct directive_follower {
    /* Runs a try, a body or a branch. Undos need no help. */
    struct command_result (*run)(const struct directive *directive, void *context);
    void *context;
    bool concurrent; /* each directive gets a thread */
};

/* Takes `request`, and returns the operation's exit status once all its code has ended. The caller
 * clears `last`. */
int directive_follow(const struct invocation *invocation, json_t *request,
                     const struct blob *payload, const struct directive_follower *follower,
                     struct frame *last);
