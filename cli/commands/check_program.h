/* The worker that `check --service` starts itself, as the caller and in the caller's environment.
 */
#pragma once

#include "cli/base/client.h"

/* Zero all but `path`, which is NULL if the daemon starts the worker. */
struct check_program {
    const char *path;
    pid_t pid;
    char *folders;
    int signals; /* a descriptor, once there are `folders` */
    int signal;  /* the one that asked this process to end, or 0 */
    bool ended;
};

/* `offer` is the daemon's reply that has the worker's secret. */
bool check_program_start(struct check_program *program, const json_t *offer, const char *socket,
                         struct error *error);

/* Waits until the client has something to read. It fails if the worker ends with no word from the
 * daemon, or if a signal asks this process to end. */
bool check_program_watch(struct check_program *program, const struct client *client,
                         struct error *error);

/* Kills the worker and all that it started, and removes their folders. Then it acts on any signal
 * that asked this process to end. */
void check_program_stop(struct check_program *program);
