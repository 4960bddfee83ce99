/* The tables that each statement declares are those that the server plans to use. */
#include "host/store/postgres/dialect.h"
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/postgres/outside.h"

#include <string.h>

TestSuite(tables, .init = fixture_setup, .fini = fixture_teardown);

static table_set table_named(const char *name)
{
#define X(NAME, table, ...) [TABLE_NUMBER_##table] = #table,
    static const char *const names[] = {TABLES(X)};
#undef X
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(names[i], name) == 0)
            return (table_set)1 << i;
    cr_assert_fail("the table %s is not in tables.h", name);
    return 0;
}

static void gather(const json_t *node, struct sql *planned)
{
    const char *table = json_string_value(json_object_get(node, "Relation Name"));
    const char *type = json_string_value(json_object_get(node, "Node Type"));
    if (table)
        *(strcmp(type, "ModifyTable") == 0 ? &planned->writes : &planned->reads) |=
            table_named(table);
    const json_t *children = json_object_get(node, "Plans");
    for (size_t i = 0; i < json_array_size(children); i++)
        gather(json_array_get(children, i), planned);
}

Test(tables, each_statement_declares_exactly_what_it_reads_and_writes)
{
    struct outside outside;
    outside_open(&outside, DAY);
    int checked = 0;
    for (enum statement statement = 0; statement < STATEMENT_COUNT; statement++) {
        const struct sql *declared = dialect_sql(statement);
        bool is_savepoint = statement == SQL_SAVEPOINT || statement == SQL_SAVEPOINT_UNDO ||
                            statement == SQL_SAVEPOINT_END;
        if (!declared->text || is_savepoint)
            continue;
        struct sql planned = {0};
        json_t *plan = outside_plan(&outside, declared->text);
        gather(plan, &planned);
        json_decref(plan);
        cr_expect_eq(declared->writes, planned.writes, "wrong `writes`: %s", declared->text);
        cr_expect_eq(declared->reads | declared->writes, planned.reads | planned.writes,
                     "wrong `reads`: %s", declared->text);
        checked++;
    }
    cr_assert_gt(checked, 100);
    outside_close(&outside);
}
