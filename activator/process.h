/* The operating system's side of a worker or a template: a child process, its cell and its
 * output. */
#pragma once

#include "activator/output.h"
#include "activator/setup.h"
#include "activator/spawn.h"
#include "activator/target.h"

/* A zeroed struct holds no process, cell or output. */
struct process {
    struct spawned child;
    char *cell;
    struct output *output;
};

/* The file that is executed for `target`: its program, or the stock worker. */
const char *process_executable(const struct setup *setup, const struct target *target);

/* Starts a worker that has `secret`; or, if that is NULL, a template that has `channel`.
 * `variables` are those of its environment file, or NULL. */
bool process_spawn(struct process *process, const struct setup *setup, const struct target *target,
                   const char *secret, int channel, char *const *variables, struct error *error);

/* Opens the output of a worker that is yet to be forked, and gives the end that it will write
 * to. */
bool process_open_output(struct process *process, const struct setup *setup,
                         const struct target *target, int *writer, struct error *error);

/* Takes over a child that a template has forked, and the cell that was made for it, leaving `*cell`
 * NULL. On failure neither is touched. */
bool process_adopt(struct process *process, pid_t pid, char **cell, struct error *error);

/* A template's cell also holds the worker that is being forked, and the child that forks it. */
#define PROCESS_FORKING_TASKS 2

/* Puts its wait status in words, as a new string: "was killed by SIGKILL". */
char *process_describe_end(const struct process *process, int status);

/* Takes `reason`, and returns it with the last of the output added. */
char *process_add_tail(const struct process *process, char *reason);

/* Sends SIGTERM to the process, and then to all that it has started. */
void process_terminate(const struct process *process);

/* Call this once the process has been reaped. It kills whatever is left in the cell. */
void process_reaped(struct process *process);

/* Frees everything and zeroes `process`, or returns false while a process lives in its cell. */
bool process_release(struct process *process);
