/* The copy of one output stream that `rouse run` keeps and follows.
 *
 * The worker only appends, and drops old bytes by making a hole of them, so every byte keeps its
 * offset. It keeps the newest 16 MiB, and up to 4 GiB for a follower that is behind. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct stored_output {
    int fd;           /* -1 if it could not be opened */
    char *mark;       /* the path of a sparse file whose size is how much was dropped */
    off_t looked;     /* the stream's size when the writer last dropped what it could */
    bool overflowing; /* the file system makes no holes, so nothing more is kept */
};

/* Both the worker and a follower use this, and whichever is first makes the file. */
void stored_output_open(struct stored_output *output, const char *home, const char *name);
void stored_output_close(struct stored_output *output);

/* False if some of the bytes are lost. */
bool stored_output_append(struct stored_output *output, const char *bytes, size_t size);

/* Asks the worker to keep all from `offset` on, until the next call or the close. */
void stored_output_hold(const struct stored_output *output, off_t offset);

/* The first offset that is kept. Bytes are good if they lie past it after they were read. */
off_t stored_output_first(const struct stored_output *output);
