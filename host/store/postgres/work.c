#include "host/store/postgres/work.h"

#include "common/memory.h"
#include "host/store/postgres/dialect.h"
#include "host/store/rules/sql.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    GATHERED_BYTES = 1 << 20,
    FORESEEN_ROWS = 1024,
};

void work_prepare(struct work *work, struct session *session)
{
    work->session = session;
    work->instances = command_tables("FROM instances");
    rows_prepare(&work->rows, session);
}

static struct command *command_of(struct work *work, enum statement statement)
{
    if (!work->commands[statement])
        work->commands[statement] = session_command(work->session, dialect_text(statement));
    return work->commands[statement];
}

static bool reads_a_row(enum statement statement)
{
    return statement >= SQL_INSTANCE_READ && statement <= SQL_INSTANCE_TRY_LOCK;
}

static void send_gathered(struct work *work, enum statement statement, struct grid *into)
{
    struct arrays *arrays = work->gathered[statement];
    struct value parameters[MOST_PARAMETERS];
    arrays_finish(arrays, work->commands[statement], parameters);
    session_send(work->session, work->commands[statement],
                 (struct values){parameters, MOST_PARAMETERS}, into);
    arrays_clear(arrays);
    free(arrays);
    work->gathered[statement] = NULL;
}

void work_flush(struct work *work, table_set tables)
{
    if (tables & work->instances)
        rows_flush(&work->rows);
    if (!(tables & work->gathered_tables))
        return;
    work->gathered_tables = 0;
    for (enum statement statement = 0; statement < STATEMENT_COUNT; statement++) {
        if (work->gathered[statement] && (work->commands[statement]->tables & tables))
            send_gathered(work, statement, NULL);
        if (work->gathered[statement])
            work->gathered_tables |= work->commands[statement]->tables;
    }
}

static void gather(struct work *work, enum statement statement, struct values values)
{
    struct command *command = command_of(work, statement);
    if (!work->gathered[statement]) {
        work_flush(work, command->tables);
        work->gathered[statement] = memory_zeroed(sizeof(struct arrays));
        work->gathered_tables |= command->tables;
    }
    arrays_add_row(work->gathered[statement], command, values.items);
    memo_forget(&work->memo, command->tables, values.items);
    work->wrote = true;
}

static void forget(struct work *work, table_set tables)
{
    memo_forget(&work->memo, tables, NULL);
    if (tables & work->instances)
        rows_clear(&work->rows);
}

static void send(struct work *work, struct command *command, struct values values,
                 struct grid *into)
{
    work_flush(work, command->tables);
    session_send(work->session, command, values, into);
    work->wrote |= command->writes;
    if (command->writes)
        forget(work, command->tables);
}

static bool is_gathered(struct work *work, enum statement statement)
{
    return command_of(work, statement)->elements[0] != TYPE_INFERRED;
}

void work_run(struct work *work, enum statement statement, struct values values)
{
    if (session_troubled(work->session))
        return;
    if (statement == SQL_PROBE) {
        work->wrote = true; /* the receipt is write enough */
    } else if (statement == SQL_INSTANCE_UPDATE || statement == SQL_INSTANCE_MOVE) {
        rows_write(&work->rows, values.items);
        memo_forget(&work->memo, work->instances, values.items);
        work->wrote = true;
    } else if (is_gathered(work, statement)) {
        gather(work, statement, values);
        if (work->gathered[statement]->bytes >= GATHERED_BYTES)
            send_gathered(work, statement, NULL);
    } else {
        send(work, command_of(work, statement), values, NULL);
    }
    if (statement == SQL_SAVEPOINT_UNDO) {
        forget(work, EVERY_TABLE);
        memo_forget(&work->lasting, EVERY_TABLE, NULL);
    }
}

const struct value *work_next(struct work *work)
{
    if (work->rows_left == 0)
        return NULL;
    const struct value *row = work->next_row;
    work->next_row += work->session->driver->columns;
    work->rows_left--;
    return row;
}

static const struct value *first_of(struct work *work, const struct value *values, size_t rows,
                                    size_t columns)
{
    work->next_row = values;
    work->rows_left = session_troubled(work->session) ? 0 : rows;
    work->session->driver->columns = columns;
    return work_next(work);
}

/* `values` may point into the last grid, so that is kept until they are sent. */
static const struct value *ask(struct work *work, struct command *command, struct values values)
{
    struct grid grid = {0};
    send(work, command, values, &grid);
    session_wait(work->session);
    grid_clear(&work->grid);
    work->grid = grid;
    return first_of(work, grid.values, grid.rows, grid.columns);
}

const struct value *work_query(struct work *work, enum statement statement, struct values values)
{
    if (session_troubled(work->session))
        return first_of(work, NULL, 0, 0);
    if (reads_a_row(statement)) {
        const struct value *row = rows_query(&work->rows, statement, values.items);
        return first_of(work, row, row != NULL, STATE_COLUMNS);
    }
    enum keeping keeping = dialect_keeping(statement);
    struct memo *memo = keeping == KEPT_ONCE_FOUND ? &work->lasting : &work->memo;
    const struct answer *answer = values.count > 0 ? memo_find(memo, statement, values) : NULL;
    if (answer)
        return first_of(work, answer->values, answer->rows, answer->columns);

    struct command *command = command_of(work, statement);
    if (keeping == KEPT_NEVER)
        return ask(work, command, values);
    struct value *asked = values_copy(values.items, values.count);
    const struct value *row = ask(work, command, values);
    if (row || (keeping == KEPT_FOR_TRANSACTION && !session_troubled(work->session)))
        memo_keep(memo, statement, (struct values){asked, values.count}, command->tables,
                  (struct slice){&work->grid, .rows = work->grid.rows});
    free(asked);
    return row;
}

const struct value *work_query_text(struct work *work, const char *text, struct values values)
{
    struct command *command = session_command(work->session, text);
    if (!command->writes)
        return ask(work, command, values);
    send(work, command, values, NULL);
    return first_of(work, NULL, 0, 0);
}

int64_t work_insert(struct work *work, enum statement statement, struct values values)
{
    if (session_troubled(work->session))
        return 0;
    if (statement == SQL_INSTANCE_ADD) {
        work->wrote = true;
        return rows_add(&work->rows, values.items);
    }
    struct grid grid = {0};
    if (is_gathered(work, statement)) {
        work_flush(work, command_of(work, statement)->tables);
        gather(work, statement, values);
        send_gathered(work, statement, &grid);
    } else {
        send(work, command_of(work, statement), values, &grid);
    }
    int64_t number = 0;
    if (session_wait(work->session))
        number =
            grid.rows > 0 ? grid.values[0].integer : strcmp(pq.cmdTuples(grid.result), "0") != 0;
    grid_clear(&grid);
    return number;
}

/* Each row of `grid` has an instance, then true unless it has no rows, then the columns. */
static void keep_foreseen(struct work *work, enum statement statement, const struct grid *grid,
                          struct value *values, size_t count)
{
    for (size_t first = 0, end = 0; first < grid->rows; first = end) {
        const struct value *row = grid_row(grid, first);
        while (end < grid->rows && grid_row(grid, end)[0].integer == row[0].integer)
            end++;
        values[0] = row[0];
        memo_keep(&work->memo, statement, (struct values){values, count},
                  work->for_many[statement]->tables,
                  (struct slice){grid, first, row[1].integer ? end - first : 0, 2});
    }
}

void work_foresee(struct work *work, enum statement statement, const int64_t *rows, size_t count,
                  struct values values)
{
    if (session_troubled(work->session))
        return;
    if (reads_a_row(statement)) {
        rows_foresee(&work->rows, statement, rows, count,
                     statement == SQL_INSTANCE_TRY_LOCK ? values.items[0].integer : (int64_t)count);
        return;
    }
    if (!work->for_many[statement]) {
        char *text = dialect_for_many(statement);
        work->for_many[statement] = session_command(work->session, text);
        free(text);
    }
    struct command *command = work->for_many[statement];
    struct arrays arrays = {0};
    for (size_t i = 0; i < MIN(count, FORESEEN_ROWS); i++)
        array_add(&arrays.items[0], &(struct value){VALUE_INTEGER, rows[i]});
    struct value parameters[MOST_PARAMETERS];
    memcpy(parameters, values.items, values.count * sizeof *parameters);
    arrays_finish(&arrays, command, parameters);
    ask(work, command, (struct values){parameters, values.count});
    arrays_clear(&arrays);
    keep_foreseen(work, statement, &work->grid, parameters, values.count);
}

void work_end(struct work *work, bool committed)
{
    forget(work, EVERY_TABLE);
    if (!committed)
        memo_forget(&work->lasting, EVERY_TABLE, NULL);
    grid_clear(&work->grid);
    work->rows_left = 0;
    work->wrote = false;
}
