/* The one way to run a user's command: a script, a step, a scope, a branch or an undo. Blocking,
 * and safe to call from several threads at once. It installs no signal handler. */
#pragma once

#include "common/blob.h"
#include "common/command_plan.h"
#include "common/error.h"

#include <poll.h>
#include <stdint.h>
#include <sys/types.h>

#define COMMAND_GUARD_FDS 3
/* How the message of COMMAND_OVERFLOWED begins. */
#define COMMAND_OVERFLOW_MESSAGE "its output is past the limit"

enum command_end {
    COMMAND_EXITED,
    COMMAND_SIGNALLED,  /* by somebody else: `status` is 128 plus the signal */
    COMMAND_STOPPED,    /* by its guard, or with 125 by anybody's SIGRTMIN */
    COMMAND_OVERFLOWED, /* 2: it printed too much, and `output` is empty */
    COMMAND_UNWRITTEN,  /* 1: its file did not get all of its output */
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

/* How a command stands. It is reaped last, so until then `pid` names it and its group. */
struct command_state {
    pid_t pid;
    bool exited, succeeded;
    bool overflowed; /* it has printed more than can be kept, and the rest is dropped */
    bool over;       /* it has exited, and its output has been read */
    const char *output;
    size_t size;
};

enum command_verdict {
    COMMAND_GO_ON, /* until it is over or has overflowed */
    COMMAND_HOLD,  /* go on reading its output even then */
    COMMAND_KILL,  /* SIGKILL for its group, and return */
};

/* Watches a command beside command_run(), and decides how it is stopped. */
struct command_guard {
    /* Called once the command has started, and then whenever anything has happened. */
    enum command_verdict (*look)(const struct command_state *state, void *context);
    void *context;
    struct pollfd fds[COMMAND_GUARD_FDS]; /* to be read; `revents` is set, and -1 is none */
    int64_t wake_at;                      /* on the monotonic clock, or NEVER */
    /* If the guard sets these, they say how the command ended. */
    int status;
    const char *cause;
};

/* What a command leaves in the background gets a second to close its stdout and stderr. */
struct command_result command_run(const struct command *command);
void command_result_clear(struct command_result *result);

/* A script's `undo` on the wire, as a new {"command", "folder", "environment"}: `text` with the
 * caller's folder and environment, whatever bytes they hold. */
struct json_t *command_undo_json(const char *text);

/* Runs that value under `sh -euc` with `output` on its stdin and its stdout sent to stderr.
 * ROUSE_HANDLE is set to `handle`. The rest of how it is run comes from `how`. */
struct command_result command_run_undo(const struct json_t *undo, int64_t handle,
                                       const struct blob *output, struct command how);
