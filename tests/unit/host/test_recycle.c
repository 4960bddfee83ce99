/* Tests when and how a worker is replaced. */
#include "common/clock.h"
#include "tests/unit/host/fixture.h"

TestSuite(recycle, .fini = fixture_close, .timeout = 60);

Test(recycle, a_worker_is_given_no_more_than_recycle_runs)
{
    fixture_open(SERVICE("job", "recycle_runs = 2; max_workers = 1;"));
    start("job", "a");
    boot(0);
    finish('a');
    cr_assert_eq(workers_asked_for(), 1);
    start("job", "bc");
    cr_assert_str_eq(runs_in(0), "b");
    cr_assert_eq(workers_asked_for(), 2);
    finish('b');
    boot(1);
    cr_assert_str_eq(runs_in(1), "c");
    cr_assert(retired(0));
}

Test(recycle, recycle_after_counts_from_when_the_worker_became_ready)
{
    fixture_open(SERVICE("job", "recycle_after = \"1m\"; min_workers = 1; max_workers = 1;"));
    advance(5 * SECOND);
    boot(0);
    advance(MINUTE - 1);
    cr_assert_eq(workers_asked_for(), 1);
    advance(1);
    cr_assert_eq(workers_asked_for(), 2);
}

Test(recycle, recycle_memory_replaces_a_worker_only_after_its_first_run)
{
    /* The test's own process stands in for the worker's, and is larger than this. */
    fixture_open(SERVICE("job", "recycle_memory = \"1M\"; min_workers = 1;"));
    boot(0);
    advance(60 * MINUTE);
    cr_assert_eq(workers_asked_for(), 1);
    start("job", "a");
    finish('a');
    cr_assert_eq(workers_asked_for(), 1);
    advance(60 * MINUTE);
    cr_assert_eq(workers_asked_for(), 2);
}

Test(recycle, the_old_worker_serves_until_the_new_one_is_ready)
{
    fixture_open(SERVICE("job", "max_workers = 1;"));
    start("job", "a");
    boot(0);
    finish('a');
    recycle("job");
    cr_assert_eq(workers_asked_for(), 2);
    start("job", "b");
    cr_assert_str_eq(runs_in(0), "b");
    finish('b');
    cr_assert_not(retired(0));
    boot(1);
    cr_assert(retired(0));
    start("job", "c");
    cr_assert_str_eq(runs_in(1), "c");
}

Test(recycle, the_old_worker_records_its_running_step_before_the_run_moves)
{
    fixture_open(SERVICE("job", "max_workers = 1;"));
    start("job", "a");
    boot(0);
    step('a');
    begin_step('a');
    recycle("job");
    boot(1);
    cr_assert_not(told_to_unload('a'));
    start("job", "b");
    cr_assert_str_eq(runs_in(1), "b");
    end_step('a');
    begin_step('a');
    cr_assert_not(retired(0));
    end_run('a');
    cr_assert(retired(0));
    cr_assert_str_eq(runs_in(1), "ab");
}

Test(recycle, a_run_leaves_the_old_worker_only_once_it_has_recorded_something_or_waits)
{
    fixture_open(SERVICE("job", "max_workers = 1;"));
    start("job", "ab");
    boot(0);
    receive('b', "go", NEVER);
    recycle("job");
    cr_assert_not(told_to_unload('b'));
    boot(1);
    cr_assert(told_to_unload('b'));
    cr_assert_not(told_to_unload('a'));
    step('a');
    begin_step('a');
    cr_assert(told_to_unload('a'));
}

Test(recycle, old_and_new_workers_together_hold_no_more_runs_than_the_pool_may)
{
    fixture_open(SERVICE("job", "concurrency = 2; max_workers = 1;"));
    start("job", "abcd");
    boot(0);
    begin_step('a');
    begin_step('b');
    recycle("job");
    boot(1);
    cr_assert_str_eq(runs_in(0), "ab");
    cr_assert_str_eq(runs_in(1), "");
    end_step('a');
    begin_step('a');
    end_run('a');
    cr_assert_str_eq(runs_in(0), "b");
    cr_assert_eq(strlen(runs_in(1)), 1);
}

Test(recycle, the_new_worker_inherits_the_idle_time_of_the_old)
{
    fixture_open(SERVICE("job", "idle_timeout = \"1m\"; recycle_after = \"40s\";"));
    start("job", "a");
    boot(0);
    finish('a');
    advance(40 * SECOND);
    boot(1);
    cr_assert(retired(0));
    advance(20 * SECOND - 1);
    cr_assert_not(retired(1));
    advance(1);
    cr_assert(retired(1));
    cr_assert_eq(workers_asked_for(), 2);
}

Test(recycle, a_worker_that_has_no_process_yet_is_not_replaced)
{
    fixture_open(SERVICE("job", ""));
    start("job", "a");
    recycle("job");
    boot(0);
    cr_assert_str_eq(runs_in(0), "a");
    cr_assert_eq(workers_asked_for(), 1);
}
