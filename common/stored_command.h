/* What `rouse run` keeps of a command, for the private daemon's worker to run.
 *
 * It is not in the store, so no query, export or backup can show its environment, and a daemon that
 * is given the store has nothing to run. Each instance has a folder of its own, named for its id.
 */
#pragma once

#include "common/error.h"
#include "common/words.h"

/* The private daemon's one type. */
#define STORED_TYPE "run"
/* The script worker's option, which is followed by the folder of these folders. */
#define STORED_OPTION "--stored"

/* The worker writes these beside the command. The last holds the exit status, in decimal. */
#define STORED_STDOUT "stdout"
#define STORED_STDERR "stderr"
#define STORED_STATUS "status"
/* This follows a stream's name, for the mark of common/stored_output.h. */
#define STORED_DROPPED ".dropped"

struct stored_command {
    char *id, *folder;
    char *original; /* the id of the instance that this one is a rerun of, or NULL */
    bool is_script; /* a workflow; otherwise a plain command, which becomes one step */
    int retries, umask;
    struct words argv, environment;
};

void stored_command_clear(struct stored_command *command);

/* The folder for the instance `id` under `root`, as a new string. */
char *stored_command_home(const char *root, const char *id);

/* Opens a file in `home` for its owner alone. Returns -1 with errno set. */
int stored_command_open(const char *home, const char *name, int flags);

/* Makes `home` if it is missing, and replaces all that it holds. The command is then on disk. */
bool stored_command_write(const char *home, const struct stored_command *command,
                          struct error *error);

/* Clear `command` whether or not this succeeds. A missing one is ERROR_NOT_FOUND. */
bool stored_command_read(const char *home, struct stored_command *command, struct error *error);

void stored_command_remove(const char *home);
