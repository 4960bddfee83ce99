/* The work of an operation, counted in steps of SQLite's virtual machine, does not depend on how
 * many instances wait or have finished. */
#include "host/store/sqlite/statements.h"
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/sqlite/outside.h"

#include <string.h>

static _Atomic long steps;

static int count_step(void *context)
{
    (void)context;
    steps++;
    return 0;
}

static int watch(sqlite3 *db)
{
    sqlite3_progress_handler(db, 1, count_step, NULL);
    return SQLITE_OK;
}

static void setup(void)
{
    sqlite3_auto_extension((void (*)(void))watch);
    fixture_setup();
}

TestSuite(scale, .init = setup, .fini = fixture_teardown);

static void populate(int from, int to)
{
    for (int i = from; i < to; i++) {
        char *id = memory_format("old-%d", i);
        struct store_op *start = start_op(id, "");
        start->start.start.not_before = EPOCH + DAY + i;
        start->start.start.labels = json_pack("{s:s}", "age", "old");
        submit(start);
        submit(send_op(id, "note", ""));
        if (i % 3)
            submit(command_op(i % 3 == 1 ? COMMAND_TERMINATE : COMMAND_SUSPEND, id));
        free(id);
    }
    must(store_op_new(STORE_PROBE));
}

static void look(void)
{
    const struct store_list filters[] = {
        {0},
        {.type = memory_string("job")},
        {.by_status = true, .status = INSTANCE_EXECUTING},
        {.by_status = true, .status = INSTANCE_TERMINATED},
        {.labels = json_pack("{s:s}", "age", "old")},
        {.labels = json_pack("{s:s}", "age", "new")},
        {.runnable = true},
        {.activatable = true},
        {.expired = true},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        struct store_op *op = store_op_new(STORE_LIST);
        op->list = filters[i];
        op->list.limit = 10;
        must(op);
    }
    detect();
    history("a");
    must(show_op("a"));
    must(store_op_new(STORE_COUNTS));
    must(store_op_new(STORE_RENEW));
    must(store_op_new(STORE_RECLAIM));
}

static long cost_of_a_life(void)
{
    steps = 0;
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, ""));
    look();
    must(wait_op(&run, "go", NEVER));
    must(send_op("a", "go", ""));
    look();
    run = load("w");
    must(finish_op(&run, ""));
    must(drop_op("w"));
    must(command_op(COMMAND_DELETE, "a"));
    return steps;
}

Test(scale, fifty_times_the_instances_cost_no_more_work)
{
    populate(0, 100);
    cost_of_a_life(); /* prepares the statements */
    long few = cost_of_a_life();
    populate(100, 5000);
    long many = cost_of_a_life();
    cr_assert_gt(few, 1000);
    cr_assert_leq(many, few + few / 50, "%ld steps, against %ld", many, few);
}

static int check_line(void *context, int count, char **columns, char **names)
{
    static const char *const small[] = {
        "owners", "o",        "addresses", "a",         "probe",
        "wanted", "CONSTANT", "7",         "(subquery", "SUBQUERY",
    };
    (void)names;
    const char *line = columns[count - 1];
    cr_assert_null(strstr(line, "AUTOMATIC"), "%s: %s", (const char *)context, line);
    if (strncmp(line, "SCAN ", 5) != 0)
        return 0;
    size_t length = strcspn(line + 5, " -");
    bool allowed = false;
    for (size_t i = 0; i < COUNT_OF(small); i++)
        allowed |= strlen(small[i]) == length && strncmp(line + 5, small[i], length) == 0;
    cr_assert(allowed, "%s: %s", line, (const char *)context);
    return 0;
}

Test(scale, no_statement_scans_a_table_that_grows)
{
    sqlite3 *db = outside_open("");
    for (enum statement statement = 0; statement < STATEMENT_COUNT; statement++) {
        cr_assert(statements_text(statement), "statement %d has no text", statement);
        char *sql = memory_format("EXPLAIN QUERY PLAN %s", statements_text(statement));
        cr_assert_eq(sqlite3_exec(db, sql, check_line, sql, NULL), SQLITE_OK, "%s: %s",
                     sqlite3_errmsg(db), sql);
        free(sql);
    }
    sqlite3_close(db);
}
