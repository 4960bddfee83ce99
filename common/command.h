/* The one way to run a user's command: a script, a step, a scope, a branch or an undo. Blocking,
 * and safe to call from several threads at once. It installs no signal handler. */
#pragma once

#include "common/blob.h"
#include "common/command_plan.h"
#include "common/error.h"

#include <stdint.h>

enum command_end {
    COMMAND_EXITED,
    COMMAND_SIGNALLED,  /* by somebody else: `status` is 128 plus the signal */
    COMMAND_TIMED_OUT,  /* 124 */
    COMMAND_STOPPED,    /* 125: by `stop`, or by anybody's SIGRTMIN */
    COMMAND_OVERFLOWED, /* 2: it printed too much, and `output` is empty */
    COMMAND_UNRUNNABLE, /* 127 if not found, else 126: it never began */
};

struct command_result {
    enum command_end end;
    int status;
    struct blob *output;
    /* NULL if `status` is 0. Otherwise valid UTF-8 for a reason: how it ended and the end of its
     * stderr, or why it cannot be run. Nothing has printed it. */
    char *message;
};

/* A command with `timeout`, `stop` or `root` gets a process group, and signals go to all of it.
 * What a command leaves in the background gets a second to close its stdout and stderr. */
struct command_result command_run(const struct command *command);
void command_result_clear(struct command_result *result);

/* A script's `undo` on the wire, as a new {"command", "folder", "environment"}: `text` with the
 * caller's folder and environment, whatever bytes they hold. */
struct json_t *command_undo_json(const char *text);

/* Runs that value under `sh -euc` with `output` on its stdin and its stdout sent to stderr.
 * ROUSE_HANDLE is set to `handle`. The rest of how it is run comes from `how`. */
struct command_result command_run_undo(const struct json_t *undo, int64_t handle,
                                       const struct blob *output, struct command how);
