/* Carries out the rules' statements in few round trips. A write that nobody waits for is only sent,
 * or gathered with its like into one statement; a query first sends whatever could change its
 * answer, unless that answer is already here. */
#pragma once

#include "host/store/postgres/query_cache.h"
#include "host/store/postgres/rows.h"

struct pipeline {
    struct session *session;
    struct rows rows;
    struct query_cache cache, lasting; /* for the transaction, and for as long as all commit */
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

/* As in struct driver. */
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

/* After a flush of all, at the end of the transaction. */
void pipeline_end(struct pipeline *pipeline, bool committed);
