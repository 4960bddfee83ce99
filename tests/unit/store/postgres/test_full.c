/* A server that has no space. Triggers raise the error that a full disk gives. */
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/postgres/outside.h"

#include <stdlib.h>
#include <string.h>

TestSuite(full, .init = fixture_setup, .fini = fixture_teardown);

static void alter(const char *sql)
{
    struct outside outside;
    outside_open(&outside, LEASE);
    outside_run(&outside, sql);
    outside_run(&outside, "COMMIT");
    outside_close(&outside);
}

#define NO_SPACE                                                                                   \
    "CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';"
#define FILL(table)                                                                                \
    "CREATE TRIGGER filled BEFORE INSERT OR UPDATE ON " table " EXECUTE FUNCTION no_space();"

static struct store_op *large_step_op(struct run *run)
{
    enum {
        BYTES = 1 << 20
    };
    char *output = memory_zeroed(BYTES + 1);
    memset(output, 'x', BYTES);
    struct store_op *op = step_op(run, 1, output);
    free(output);
    return op;
}

Test(full, a_large_save_that_does_not_fit_suspends_its_instance_alone)
{
    struct run big = start_and_load("big", "w"), small = start_and_load("small", "w");
    alter(NO_SPACE FILL("records"));
    const struct store_op *refused = submit(large_step_op(&big));
    must(finish_op(&small, "done"));
    cr_assert_eq(refused->error.code, ERROR_UNAVAILABLE);
    attempt(save_op(&big, INSTANCE_EXECUTING, RELEASE_BLAMELESS));
    assert_status("big", "suspended");
    cr_assert(strstr(field("big", "reason"), "the disk is full"));
    cr_assert_null(store_trouble(store));
}

Test(full, a_small_save_that_does_not_fit_waits_and_space_can_be_freed)
{
    struct run run = start_and_load("a", "w");
    must(start_op("old", ""));
    alter(NO_SPACE FILL("records"));
    const struct store_op *save = submit(step_op(&run, 1, "small"));
    cr_assert_eq(outcome(start_op("refused", "")), ERROR_UNAVAILABLE);
    must(store_op_new(STORE_RENEW));
    must(command_op(COMMAND_TERMINATE, "old"));
    assert_status("old", "terminated");
    must(command_op(COMMAND_DELETE, "old"));
    cr_assert(!save->context && strstr(store_trouble(store), "the disk is full"));
    alter("DROP FUNCTION no_space CASCADE");
    cr_assert_eq(await(save)->error.code, ERROR_NONE);
    cr_assert_eq(history("a")->record_count, 1);
}
