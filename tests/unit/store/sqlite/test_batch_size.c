#include "host/store/batch_size.h"

#include <criterion/criterion.h>

/* After many batches of 64 operations of 10 microseconds each. */
static struct batch_size with_commits_of(int64_t microseconds)
{
    struct batch_size batch_size = {0};
    for (int i = 0; i < 100; i++)
        batch_size_note(&batch_size, 64, 640, microseconds);
    return batch_size;
}

Test(batch_size, a_new_store_takes_the_whole_queue)
{
    cr_assert_eq(batch_size_choose(&(struct batch_size){0}, 64), 64);
    cr_assert_eq(batch_size_choose(&(struct batch_size){0}, 0), 0);
}

Test(batch_size, on_a_fast_disk_half_of_a_long_queue_goes_ahead)
{
    struct batch_size batch_size = with_commits_of(100);
    cr_assert_eq(batch_size_choose(&batch_size, 64), 32);
    cr_assert_eq(batch_size_choose(&batch_size, 32), 32);
    cr_assert_eq(batch_size_choose(&batch_size, 1), 1);
}

Test(batch_size, on_a_slow_disk_the_queue_shares_one_commit_until_its_work_is_longer)
{
    struct batch_size batch_size = with_commits_of(5000);
    cr_assert_eq(batch_size_choose(&batch_size, 64), 64);
    cr_assert_eq(batch_size_choose(&batch_size, 400), 400);
    cr_assert_eq(batch_size_choose(&batch_size, 600), 300);
}

Test(batch_size, no_transaction_takes_over_1024_operations)
{
    struct batch_size fast = with_commits_of(100), slow = with_commits_of(1000000);
    cr_assert_eq(batch_size_choose(&fast, 5000), 1024);
    cr_assert_eq(batch_size_choose(&slow, 5000), 1024);
}

Test(batch_size, lone_operations_do_not_make_a_slow_disk_look_fast)
{
    struct batch_size batch_size = with_commits_of(5000);
    for (int i = 0; i < 100; i++)
        batch_size_note(&batch_size, 1, 200, 5000);
    cr_assert_eq(batch_size_choose(&batch_size, 64), 64);
}
