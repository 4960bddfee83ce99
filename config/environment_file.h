/* The text of an `environment_file`, in the forms that systemd and the dotenv libraries share.
 * docs/secrets.md gives the rules. No message quotes the text, since it holds secrets. */
#pragma once

#include "common/blob.h"
#include "common/error.h"
#include "common/words.h"

/* The kernel passes no longer variable to a program. */
#define ENVIRONMENT_FILE_BYTES (((size_t)128 << 10) - 1)
#define ENVIRONMENT_FILE_VARIABLES 1024

struct environment_file {
    struct words variables; /* each is "NAME=value", in the file's order */
    /* The first line that other programs would read differently, or 0; and what they differ on. */
    unsigned doubtful_line;
    const char *doubt;
};

/* The caller frees `file->variables` either way. An error begins with the line's number. */
bool environment_file_parse(const struct blob *text, struct environment_file *file,
                            struct error *error);

/* The same for the file at `path`, which secret_file_read() reads. An error names the file. */
bool environment_file_read(const char *path, struct environment_file *file, struct error *error);
