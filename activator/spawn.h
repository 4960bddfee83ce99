/* Starts a worker's process. All that happens between fork and exec is in spawn.c, in one sequence.
 */
#pragma once

#include "config/config.h"

#include <sys/types.h>

#define SPAWN_CHANNEL 3

struct spawn_plan {
    const struct config_service *service; /* for its identity and limits */
    char *const *arguments;               /* the first is the file to run */
    char *const *environment;
    const char *folder;
    int output;  /* becomes its stdout and stderr */
    int channel; /* a template's, which becomes SPAWN_CHANNEL; -1 for a worker */
    int cgroup;  /* its folder, or -1: a worker then adopts its own orphans */
};

struct spawned {
    pid_t pid;
    int pidfd;
    int report; /* -1 once settled */
};

/* Does not wait for the exec: if that fails the process exits, and spawn_failure() says why. */
bool spawn_start(const struct spawn_plan *plan, struct spawned *child, struct error *error);

/* Watches a child that somebody else has forked. */
bool spawn_adopt(pid_t pid, struct spawned *child, struct error *error);

/* Call this once the process is known to be running its program. It closes the pipe that would
 * report a failed exec. */
void spawn_settle(struct spawned *child);

/* For a process that has exited: true, with the reason, if it never got to run `file`. */
bool spawn_failure(const struct spawned *child, const char *file, struct error *error);

void spawn_kill(const struct spawned *child);

/* Closes the child's descriptors. Call it once the child has been reaped. */
void spawn_release(struct spawned *child);

/* Puts a wait status in words, as a new string: "was killed by SIGKILL". */
char *spawn_describe_end(int status);
