#include "host/store/pace.h"

#include <criterion/criterion.h>

/* After many batches of 64 operations of 10 microseconds each. */
static struct pace with_commits_of(int64_t microseconds)
{
    struct pace pace = {0};
    for (int i = 0; i < 100; i++)
        pace_note(&pace, 64, 640, microseconds);
    return pace;
}

Test(pace, a_new_store_takes_the_whole_queue)
{
    cr_assert_eq(pace_portion(&(struct pace){0}, 64), 64);
    cr_assert_eq(pace_portion(&(struct pace){0}, 0), 0);
}

Test(pace, on_a_fast_disk_half_of_a_long_queue_goes_ahead)
{
    struct pace pace = with_commits_of(100);
    cr_assert_eq(pace_portion(&pace, 64), 32);
    cr_assert_eq(pace_portion(&pace, 32), 32);
    cr_assert_eq(pace_portion(&pace, 1), 1);
}

Test(pace, on_a_slow_disk_the_queue_shares_one_commit_until_its_work_is_longer)
{
    struct pace pace = with_commits_of(5000);
    cr_assert_eq(pace_portion(&pace, 64), 64);
    cr_assert_eq(pace_portion(&pace, 400), 400);
    cr_assert_eq(pace_portion(&pace, 600), 300);
}

Test(pace, no_transaction_takes_over_1024_operations)
{
    struct pace fast = with_commits_of(100), slow = with_commits_of(1000000);
    cr_assert_eq(pace_portion(&fast, 5000), 1024);
    cr_assert_eq(pace_portion(&slow, 5000), 1024);
}

Test(pace, lone_operations_do_not_make_a_slow_disk_look_fast)
{
    struct pace pace = with_commits_of(5000);
    for (int i = 0; i < 100; i++)
        pace_note(&pace, 1, 200, 5000);
    cr_assert_eq(pace_portion(&pace, 64), 64);
}
