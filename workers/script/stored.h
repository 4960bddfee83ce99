/* A run of a command that `rouse run` has stored: what to start, and the copy of its output that
 * `rouse run` follows. The log would not do for that, since it keeps only the last lines. */
#pragma once

#include "common/command_source.h"
#include "common/stored_command.h"
#include "common/stored_output.h"
#include "workers/c/run.h"

struct stored {
    struct run *run;
    char *home;
    struct stored_command command;
    struct words argv, environment; /* of the workflow */
    struct stored_output out, err;
    size_t printed; /* how much of a script's stdout the copy has */
    bool differs;   /* this load prints something else than the copy began with */
    bool warned;
};

/* Sets the process's umask, so the worker must have one run at a time. Close `stored` whether or
 * not this succeeds. */
bool stored_open(struct stored *stored, const char *root, struct run *run, struct error *error);
void stored_close(struct stored *stored);

/* Copies a piece of what the workflow wrote to its stderr. */
void stored_hear(struct stored *stored, const struct command_piece *piece);

/* Takes all that the workflow has printed in this load, and copies what no load has printed yet. */
void stored_print(struct stored *stored, const char *output, size_t size);

void stored_note_status(const struct stored *stored, int status);
