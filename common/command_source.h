/* Says which step or branch wrote a piece of stderr, as it passes up from pipe to pipe.
 *
 * Whoever runs a command reads its stderr, and names that pipe in ROUSE_STDERR. A `rouse` whose own
 * stderr is that pipe puts a label before each piece that it passes on, and the reader takes it off
 * again. Where the script has sent stderr elsewhere, no label is written. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COMMAND_SOURCE_VARIABLE "ROUSE_STDERR"
#define COMMAND_SOURCE_SIZE 256
#define COMMAND_SOURCE_STDOUT "stdout"

struct command_piece {
    char source[COMMAND_SOURCE_SIZE]; /* a path such as "each/3/upload", or "" */
    const char *bytes;
    size_t size;
};

/* Cuts the first piece from `size` bytes that were read from such a pipe, and returns how many of
 * them it has used, which is at least one. */
size_t command_source_read(const char *bytes, size_t size, struct command_piece *piece);

/* Puts `name`, which may be NULL, at the front of the piece's path. A path that is too long loses
 * its outer names. */
void command_source_prefix(struct command_piece *piece, const char *name);

/* Writes the piece to stderr, with its label if `labelled`. */
void command_source_write(const struct command_piece *piece, bool labelled);
