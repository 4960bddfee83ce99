#include "common/command_source.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* A label is this, the piece's size, a space, its path and a NUL. A label and its piece are one
 * write of at most PIPE_BUF bytes, so no other writer comes between them. */
static const char OPENING[] = "\0rouse: from ";
#define OPENING_BYTES (sizeof(OPENING) - 1)
#define LABEL_BYTES (OPENING_BYTES + 8 + COMMAND_SOURCE_SIZE)

size_t command_source_read(const char *bytes, size_t size, struct command_piece *piece)
{
    bool opens = size > OPENING_BYTES && memcmp(bytes, OPENING, OPENING_BYTES) == 0;
    const char *end = opens ? memchr(bytes + 1, '\0', MIN(size, LABEL_BYTES) - 1) : NULL;
    char *path = NULL;
    size_t length = end ? strtoul(bytes + OPENING_BYTES, &path, 10) : 0;
    if (!end || *path != ' ') {
        const char *next = memmem(bytes + 1, size - 1, OPENING, OPENING_BYTES);
        *piece =
            (struct command_piece){.bytes = bytes, .size = next ? (size_t)(next - bytes) : size};
        return piece->size;
    }
    size_t label = (size_t)(end + 1 - bytes);
    *piece = (struct command_piece){.bytes = end + 1, .size = MIN(length, size - label)};
    snprintf(piece->source, sizeof(piece->source), "%s", path + 1);
    return label + piece->size;
}

void command_source_prefix(struct command_piece *piece, const char *name)
{
    char path[COMMAND_SOURCE_SIZE];
    if (name && snprintf(path, sizeof(path), "%s%s%s", name, *piece->source ? "/" : "",
                         piece->source) < (int)sizeof(path))
        memcpy(piece->source, path, sizeof(path));
}

static void write_all(const char *bytes, size_t size)
{
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = TEMP_FAILURE_RETRY(write(STDERR_FILENO, bytes, size))) < 0)
            return;
}

void command_source_write(const struct command_piece *piece, bool labelled)
{
    if (!labelled || !*piece->source) {
        write_all(piece->bytes, piece->size);
        return;
    }
    char record[PIPE_BUF];
    memcpy(record, OPENING, OPENING_BYTES);
    for (size_t at = 0, taken; at < piece->size; at += taken) {
        const char *bytes = piece->bytes + at;
        taken = MIN(piece->size - at, sizeof(record) - LABEL_BYTES);
        const char *newline = at + taken < piece->size ? memrchr(bytes, '\n', taken) : NULL;
        if (newline)
            taken = (size_t)(newline + 1 - bytes);
        size_t label = OPENING_BYTES + 1 +
                       (size_t)snprintf(record + OPENING_BYTES, LABEL_BYTES - OPENING_BYTES,
                                        "%zu %s", taken, piece->source);
        memcpy(record + label, bytes, taken);
        write_all(record, label + taken);
    }
}
