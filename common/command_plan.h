/* What to run as a user's command, and how. common/command.h runs it. */
#pragma once

#include "common/blob.h"

#include <stdbool.h>

struct command_guard;
struct command_piece;

enum command_stdout {
    COMMAND_CAPTURE, /* up to LIMIT_PAYLOAD_BYTES; a command that prints more is killed */
    COMMAND_INHERIT,
    COMMAND_TO_STDERR,
    COMMAND_BESIDE_STDERR, /* the same, but under the source COMMAND_SOURCE_STDOUT */
    COMMAND_TO_FILE, /* through a pipe, so that a failed write is noticed whatever the command does
                      */
};

/* Every field but `argv` may be left zero. */
struct command {
    char *const *argv;        /* argv[0] is looked up in the command's PATH unless it has a slash */
    char *const *environment; /* NULL: the caller's */
    char *const *variables;   /* changes to it, ended by NULL: "NAME=value" sets, "NAME" unsets */
    const char *folder;       /* NULL: the caller's */
    const struct blob *input; /* its stdin; NULL is empty */
    bool inherit_input;       /* the caller's stdin instead */
    enum command_stdout output;
    int file;                    /* for COMMAND_TO_FILE */
    struct command_guard *guard; /* with one, the command gets a process group of its own */
    bool root;                   /* it adopts its own orphans, and dies with the calling thread */
    bool quiet;                  /* it has run before: see quiet.h */
    bool secret;                 /* its stderr is dropped */
    const char *source;          /* its name in the log: see command_source.h */
    /* Gets its stderr in pieces of any size. NULL: they go to the caller's. */
    void (*listen)(const struct command_piece *piece, void *listener);
    void *listener;
};
