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

/* A zeroed cache is empty. */
struct query_cache {
    struct map by_subject; /* the first parameter */
    table_set tables;
};

const struct answer *query_cache_find(const struct query_cache *cache, enum statement statement,
                                      struct values values);

/* Copies `rows` rows of `grid` from `first` on, less their first `skip` columns. */
struct slice {
    const struct grid *grid;
    size_t first, rows, skip;
};
void query_cache_keep(struct query_cache *cache, enum statement statement, struct values values,
                      table_set tables, struct slice slice);

/* Forgets the answers that a write to `tables` could change. If the write concerns only one
 * instance, `subject` is that instance, and otherwise NULL. */
void query_cache_forget(struct query_cache *cache, table_set tables, const struct value *subject);
