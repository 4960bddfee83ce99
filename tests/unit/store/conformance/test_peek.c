/* Reading instances whole, without locking them. */
#include "tests/unit/store/fixture.h"

TestSuite(peek, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *page_op(struct store_cursor after)
{
    struct store_op *op = store_op_new(STORE_PEEK);
    op->peek.type = memory_string("job");
    op->peek.after = after;
    op->peek.limit = 2;
    return op;
}

Test(peek, pages_have_each_unfinished_instance_once_and_one_address_each)
{
    struct run run = start_and_load("a", "w");
    must(wait_op(&run, "go", NEVER));
    run = start_and_load("finished", "w");
    must(finish_op(&run, ""));
    run = start_and_load("b", "w");
    must(suspend_op(&run, SUSPENSION_ERROR));
    must(start_op("moved", ""));
    must(move_op("moved", "v2"));
    must(start_op("c", ""));

    static const struct {
        const char *service, *ids[2];
        size_t count;
    } pages[] = {{"v1", {"a", "b"}, 2}, {"v1", {"c"}, 1}, {"v2", {"moved"}, 1}};
    struct store_cursor after = {0};
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        const struct store_peek *peek = &must(page_op(after))->peek;
        cr_assert_str_eq(peek->address.service, pages[i].service);
        cr_assert_eq(peek->instance_count, pages[i].count);
        for (size_t j = 0; j < pages[i].count; j++)
            cr_assert_str_eq(peek->instances[j].instance.id, pages[i].ids[j]);
        after = peek->next;
    }
    cr_assert_eq(must(page_op(after))->peek.next.address, 0);
}

Test(peek, a_locked_instance_is_read_with_its_journal_and_its_run_goes_on)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, "kept"));
    struct store_op *op = store_op_new(STORE_PEEK);
    op->peek.id = memory_string("a");
    cr_assert_str_eq(blob_data(must(op)->peek.instances[0].instance.records[0].data), "kept");
    must(finish_op(&run, "done"));
    assert_status("a", "completed");
}
