/* Carries out the rules' statements in few round trips. A write whose result is not needed is sent
 * without waiting, or held back and joined with other runs of the same statement. A query is
 * answered from the cache if it can be. Otherwise the held-back writes to its tables are sent
 * first. */
#pragma once

#include "host/store/postgres/query_cache.h"
#include "host/store/postgres/rows.h"

struct pipeline {
    struct session *session;
    struct rows rows;
    struct query_cache cache, lasting; /* for one transaction, and until one fails */
    bool wrote;

    struct command *commands[STATEMENT_COUNT], *for_many[STATEMENT_COUNT];
    struct arrays *gathered[STATEMENT_COUNT];
    table_set gathered_tables;

    /* The rows of the last query. */
    struct grid grid;
    const struct value *next_row;
    size_t rows_left;
};

void pipeline_prepare(struct pipeline *pipeline, struct session *session);

/* These work as the functions of struct driver do. */
const struct value *pipeline_query(struct pipeline *pipeline, enum statement statement,
                                   struct values values);
const struct value *pipeline_query_text(struct pipeline *pipeline, const char *text,
                                        struct values values);
const struct value *pipeline_next(struct pipeline *pipeline);
int64_t pipeline_insert(struct pipeline *pipeline, enum statement statement, struct values values);
void pipeline_run(struct pipeline *pipeline, enum statement statement, struct values values);
void pipeline_prefetch(struct pipeline *pipeline, enum statement statement, const int64_t *rows,
                       size_t count, struct values values);

/* Sends the writes to those tables that have been held back. */
void pipeline_flush(struct pipeline *pipeline, table_set tables);

/* Call this at the end of the transaction, after flushing every table. */
void pipeline_end(struct pipeline *pipeline, bool committed);
