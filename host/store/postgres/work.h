/* Carries out the rules' statements in few round trips. A write that nobody waits for is only sent,
 * or gathered with its like into one statement; a query first sends whatever could change its
 * answer, unless that answer is already here. */
#pragma once

#include "host/store/postgres/memo.h"
#include "host/store/postgres/rows.h"

struct work {
    struct session *session;
    struct rows rows;
    struct memo memo, lasting; /* for the transaction, and for as long as all commit */
    table_set instances;
    bool wrote;

    struct command *commands[STATEMENT_COUNT], *for_many[STATEMENT_COUNT];
    struct arrays *gathered[STATEMENT_COUNT];
    table_set gathered_tables;

    /* The rows of the last query. */
    struct grid grid;
    const struct value *next_row;
    size_t rows_left;
};

void work_prepare(struct work *work, struct session *session);

/* As in struct driver. */
const struct value *work_query(struct work *work, enum statement statement, struct values values);
const struct value *work_query_text(struct work *work, const char *text, struct values values);
const struct value *work_next(struct work *work);
int64_t work_insert(struct work *work, enum statement statement, struct values values);
void work_run(struct work *work, enum statement statement, struct values values);
void work_foresee(struct work *work, enum statement statement, const int64_t *rows, size_t count,
                  struct values values);

/* Sends the writes to those tables that have been held back. */
void work_flush(struct work *work, table_set tables);

/* After a flush of all, at the end of the transaction. */
void work_end(struct work *work, bool committed);
