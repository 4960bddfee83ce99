/* Answers to queries, kept until a write to their tables could change them. */
#pragma once

#include "common/map.h"
#include "host/store/postgres/array.h"

struct answer {
    struct answer *next;
    char *question;
    table_set tables;
    struct value *values;
    size_t rows, columns;
};

/* A zeroed memo is empty. */
struct memo {
    struct map by_subject; /* the first parameter */
    table_set tables;
};

const struct answer *memo_find(const struct memo *memo, enum statement statement,
                               struct values values);

/* Copies `rows` rows of `grid` from `first` on, less their first `skip` columns. */
struct slice {
    const struct grid *grid;
    size_t first, rows, skip;
};
void memo_keep(struct memo *memo, enum statement statement, struct values values, table_set tables,
               struct slice slice);

/* After a write that concerns only the instance `subject`, or with NULL any. */
void memo_forget(struct memo *memo, table_set tables, const struct value *subject);
