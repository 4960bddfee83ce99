/* A statement made ready for the server, and what can be told from its text. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MOST_PARAMETERS 48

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

/* A set of tables. */
typedef uint64_t table_set;
#define EVERY_TABLE UINT64_MAX

struct command {
    char *text; /* with $1 for ?1 */
    int parameters;
    unsigned types[MOST_PARAMETERS]; /* given only for those that the text leaves out */
    enum type
        elements[MOST_PARAMETERS]; /* of one that is written ?1::bigint[], text[] or bytea[] */
    table_set tables;              /* that it names, or all if it names none */
    bool writes;
    bool impatient; /* it says NOWAIT */

    /* The session's. */
    char name[24];
    int64_t prepared_in;
};

struct command *command_new(const char *text);
void command_free(void *command);

/* The tables that a text names. */
table_set command_tables(const char *text);
