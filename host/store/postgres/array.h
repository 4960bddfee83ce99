/* Values on their way to and from the server: arrays as parameters, and the rows of a result. */
#pragma once

#include "host/store/driver.h"
#include "host/store/postgres/command.h"
#include "host/store/postgres/libpq.h"

/* An array in the binary form. A zeroed one is empty. */
struct array {
    char *bytes;
    size_t size, capacity, count;
};

/* The arrays that a command takes, one for each of its parameters. */
struct arrays {
    struct array items[MOST_PARAMETERS];
    size_t rows, bytes;
};

void array_add(struct array *array, const struct value *value);
void arrays_add_row(struct arrays *arrays, const struct command *command, const struct value *row);

/* Fills in the command's parameters that are arrays. They last until arrays_clear(). */
void arrays_finish(struct arrays *arrays, const struct command *command, struct value *parameters);
void arrays_clear(struct arrays *arrays);

/* The rows of a result. A zeroed grid has none. */
struct grid {
    PGresult *result;
    struct value *values;
    size_t rows, columns;
};

/* The grid takes over `result`, which must be in the binary format. */
void grid_fill(struct grid *grid, PGresult *result);
const struct value *grid_row(const struct grid *grid, size_t row);
void grid_clear(struct grid *grid);

/* Copies the values and their texts into one new block. */
struct value *values_copy(const struct value *values, size_t count);

/* The server takes only UTF-8 as text. For any other text, this returns a new string with \xNN in
 * place of the bad bytes. Otherwise it returns NULL. */
char *value_mended(const struct value *value);

/* The size of the texts and bytes among them. */
size_t values_bytes(struct values values);
