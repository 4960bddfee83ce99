/* One operation's failure, or its size, costs the others in its batch nothing. */
#include "tests/unit/store/backend.h"
#include "tests/unit/store/fixture.h"

#include <stdlib.h>
#include <string.h>

TestSuite(neighbours, .init = fixture_setup, .fini = fixture_teardown);

Test(neighbours, a_save_that_the_database_refuses_stops_only_its_instance)
{
    struct run bad = start_and_load("bad", "w"), good = start_and_load("good", "w");
    must(step_op(&bad, 1, "kept"));
    backend_refuse_record_13();
    const struct store_op *before = submit(start_op("before", ""));
    const struct store_op *refused = submit(step_op(&bad, 13, "lost"));
    const struct store_op *later = submit(step_op(&bad, 14, "follows the lost one"));
    const struct store_op *after = submit(finish_op(&good, "done"));
    cr_assert_eq(await(after)->error.code, ERROR_NONE);
    cr_assert_eq(before->error.code, ERROR_NONE);
    cr_assert_eq(refused->error.code, ERROR_UNAVAILABLE);
    cr_assert_eq(later->error.code, ERROR_UNAVAILABLE);
    cr_assert_null(store_trouble(store));
    assert_status("good", "completed");

    /* It stays locked until its run lets go, and even a finish then only suspends it. */
    assert_status("bad", "executing");
    cr_assert_eq(outcome(finish_op(&bad, "done")), ERROR_UNAVAILABLE);
    assert_status("bad", "suspended");
    cr_assert(strstr(field("bad", "reason"), "unlucky"), "%s", field("bad", "reason"));
    cr_assert_eq(history("bad")->record_count, 1);

    must(command_op(COMMAND_TERMINATE, "before"));
    must(command_op(COMMAND_RESUME, "bad"));
    struct run again = load("w");
    cr_assert(again.instance->crashed);
    must(finish_op(&again, "done"));
}

Test(neighbours, reads_that_fill_several_transactions_all_come_back_in_order)
{
    enum {
        BYTES = 3 << 20,
        READS = 8
    };
    char *input = memory_zeroed(BYTES + 1);
    memset(input, 'x', BYTES);
    must(start_op("a", input));
    free(input);
    const struct store_op *peeks[READS];
    for (size_t i = 0; i < READS; i++) {
        struct store_op *op = store_op_new(STORE_PEEK);
        op->peek.id = memory_string("a");
        peeks[i] = submit(op);
    }
    must(command_op(COMMAND_TERMINATE, "a"));
    for (size_t i = 0; i < READS; i++) {
        cr_assert(peeks[i]->context && peeks[i]->peek.instance_count == 1);
        cr_assert_eq(blob_size(peeks[i]->peek.instances[0].instance.input), BYTES);
    }
}
