/* A statement in the form that the server takes, with the types of its parameters. */
#pragma once

#include "host/store/columns.h"

#include <stdbool.h>
#include <stdint.h>

/* No statement takes more than one that writes an instance's row. */
#define MOST_PARAMETERS STATE_COLUMNS

/* The server's numbers for types. */
enum type {
    TYPE_INFERRED = 0,
    TYPE_BOOLEAN = 16,
    TYPE_BYTEA = 17,
    TYPE_BIGINT = 20,
    TYPE_SMALLINT = 21,
    TYPE_INTEGER = 23,
    TYPE_TEXT = 25,
};

struct command {
    char *text; /* with $1 for ?1 */
    int parameters;
    unsigned types[MOST_PARAMETERS]; /* given only for those that the text leaves out */
    /* The type of the elements of each that is written ?1::bigint[], text[] or bytea[]. */
    enum type elements[MOST_PARAMETERS];
    bool impatient; /* it says NOWAIT */
    bool optional;  /* if the role may not run it, that is no trouble */

    /* session.c keeps these. */
    char name[24];
    int64_t prepared_in, denied_in; /* generations of the connection */
};

struct command *command_new(const char *text);
void command_free(void *command);
