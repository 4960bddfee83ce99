/* What the store remembers of webhooks' deliveries. */
#include "common/limits.h"
#include "tests/unit/store/fixture.h"

#include <stdlib.h>

TestSuite(deliveries, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *deliver_op(const char *webhook, int mark)
{
    static int made;
    struct store_op *op = store_op_new(STORE_DELIVER);
    char *id = memory_format("i%d", made++);
    op->deliver = (struct store_deliver){
        .webhook = memory_string(webhook), .kept = 10, .start = start_of("job", id, "")};
    *APPEND(op->deliver.marks, op->deliver.mark_count) = memory_format("%d", mark);
    free(id);
    return op;
}

Test(deliveries, a_repeat_in_the_same_batch_starts_nothing)
{
    const struct store_op *first = submit(deliver_op("job/a", 1));
    const struct store_op *second = must(deliver_op("job/a", 1));
    cr_assert(first->deliver.started && second->deliver.duplicate);
    cr_assert_str_eq(second->deliver.id, first->deliver.id);
    cr_assert_eq(runnable(), 1);
}

Test(deliveries, only_the_oldest_of_the_same_webhook_are_forgotten)
{
    must(deliver_op("job/quiet", 1));
    for (int mark = 1; mark <= 100; mark++)
        submit(deliver_op("job/busy", mark));
    cr_assert(must(deliver_op("job/busy", 91))->deliver.duplicate);
    cr_assert(must(deliver_op("job/busy", 90))->deliver.started);
    cr_assert(must(deliver_op("job/quiet", 1))->deliver.duplicate);
}

static const struct store_sources *name_only(const char *webhook)
{
    struct store_op *op = store_op_new(STORE_SOURCES);
    *APPEND(op->sources.webhooks, op->sources.webhook_count) = memory_string(webhook);
    return &must(op)->sources;
}

Test(deliveries, a_removed_webhook_is_forgotten_after_many_days_and_not_by_a_leap)
{
    const int64_t day = 86400000;
    name_only("job/gone");
    must(deliver_op("job/gone", 1));
    must(deliver_op("job/kept", 1));
    wall_now += 1000 * day;
    for (int days = 1; days < LIMIT_ABSENT_DAYS; days++) {
        cr_assert_not(name_only("job/kept")->more);
        wall_now += day;
    }
    cr_assert(must(deliver_op("job/gone", 1))->deliver.duplicate);
    for (int batches = 0; name_only("job/kept")->more; batches++)
        cr_assert_lt(batches, 2);
    cr_assert(must(deliver_op("job/gone", 1))->deliver.started);
    cr_assert(must(deliver_op("job/kept", 1))->deliver.duplicate);
}
