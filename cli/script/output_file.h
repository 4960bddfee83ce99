/* The file of `step --output`, which takes the place of an earlier one only when it is whole and on
 * disk. Until then it has no name, so a try that is killed leaves nothing behind. */
#pragma once

#include "common/error.h"

struct output_file {
    int fd; /* to write to */
    int folder;
    const char *path; /* as it was given */
    char *name;       /* in `folder`, after following links */
    char *draft;      /* its name on the way there */
    bool drafted;     /* that name exists */
};

/* `key` is the step's. Close the file whether or not this succeeds. */
bool output_file_open(struct output_file *file, const char *path, const char *key,
                      struct error *error);
bool output_file_commit(struct output_file *file, struct error *error);
void output_file_close(struct output_file *file);
