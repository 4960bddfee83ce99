#include "cli/base/table.h"

#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One long name should not push the columns of every other row off the screen. */
#define WIDEST_COLUMN 64

void table_add(struct table *table, const char *text)
{
    char *cell = text_printable(text, strlen(text));
    size_t width = utf8_count(cell);
    size_t *widest = &table->widths[table->cell_count % table->columns];
    if (width > *widest && width <= WIDEST_COLUMN)
        *widest = width;
    *APPEND(table->cells, table->cell_count) = cell;
}

void table_take(struct table *table, char *text)
{
    table_add(table, text);
    free(text);
}

void table_add_row(struct table *table, const char *const *texts)
{
    for (size_t i = 0; i < table->columns; i++)
        table_add(table, texts[i]);
}

static void print_row(const struct table *table, char *const *cells)
{
    size_t used = table->columns;
    while (used > 1 && !cells[used - 1][0])
        used--;
    for (size_t i = 0; i + 1 < used; i++) {
        size_t width = utf8_count(cells[i]);
        size_t padding = width < table->widths[i] ? table->widths[i] - width : 0;
        printf("%s%*s", cells[i], (int)padding + 2, "");
    }
    puts(cells[used - 1]);
}

void table_flush(struct table *table)
{
    for (size_t i = 0; i + table->columns <= table->cell_count; i += table->columns)
        print_row(table, table->cells + i);
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i]);
    free(table->cells);
    table->cells = NULL;
    table->cell_count = 0;
}
