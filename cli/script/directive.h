/* Makes an operation that runs code, and follows the host's directives until its last reply. */
#pragma once

#include "cli/base/invocation.h"
#include "common/command.h"
#include "common/frame.h"

#include <signal.h>

struct directive {
    int64_t handle;
    bool quiet; /* for struct command */
    const struct frame *frame;
    json_t *end; /* the report that will be sent, for fields besides the status and message */
};

struct directive_follower {
    /* Runs a body or a branch. Undos need no help. */
    struct command_result (*run)(const struct directive *directive, void *context);
    void *context;
    bool concurrent; /* each directive gets a thread */
};

/* Takes `request`, and returns the operation's exit status once all its code has ended. The caller
 * clears `last`. */
int directive_follow(const struct invocation *invocation, json_t *request,
                     const struct blob *payload, const struct directive_follower *follower,
                     struct frame *last);

/* The rest is shared with `step`, which follows its directives in its own way. */

/* Fills in the directive's `end` from `result`. */
void directive_report(const struct directive *directive, const struct command_result *result);

/* The exit status of an operation whose last reply was an error. */
int directive_exit_status(const struct frame *last, const struct error *error);

/* To die of a closed stderr, as in `2>&1 | head`, would crash the run and repeat a step. Returns
 * the handler to put back. */
sighandler_t directive_survive_broken_pipes(void);
