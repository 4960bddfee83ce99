/* Rows of text in aligned columns. A zeroed table with `columns` set is ready. */
#pragma once

#include <stddef.h>

#define TABLE_MOST_COLUMNS 8

struct table {
    size_t columns;
    size_t widths[TABLE_MOST_COLUMNS];
    char **cells;
    size_t cell_count;
};

/* Each adds the next cell, made harmless. table_take() frees `text`. */
void table_add(struct table *table, const char *text);
void table_take(struct table *table, char *text);

/* Adds a whole row: `columns` strings. */
void table_add_row(struct table *table, const char *const *texts);

/* Prints and forgets the rows so far. Columns never narrow, so a long list can go out in pages. */
void table_flush(struct table *table);
