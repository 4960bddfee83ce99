/* Tests how services share the machine's max_workers. */
#include "common/clock.h"
#include "tests/unit/host/fixture.h"

TestSuite(fairness, .fini = fixture_close, .timeout = 60);

#define ONE_RUN_EACH "concurrency = 1; max_workers = 4; unload_after = \"1h\";"
#define OTHERS "," SERVICE("big", ONE_RUN_EACH) "," SERVICE("late", "")

/* Has a service ask for a worker, which the activator holds back for want of room. */
static void crowd(void)
{
    start("late", "z");
    say_crowded();
}

Test(fairness, one_idle_worker_gives_way_at_once)
{
    fixture_open(SERVICE("job", ONE_RUN_EACH) OTHERS);
    start("job", "ab");
    boot(0);
    boot(1);
    finish('a');
    finish('b');
    cr_assert_not(retired(0) || retired(1));
    crowd();
    cr_assert_eq(retired(0) + retired(1), 1);
}

Test(fairness, a_worker_whose_runs_only_wait_gives_way_at_once)
{
    fixture_open(SERVICE("job", "") OTHERS);
    start("job", "ab");
    boot(0);
    receive('a', "go", NEVER);
    receive('b', "go", NEVER);
    crowd();
    end_run('a');
    end_run('b');
    cr_assert(retired(0));
}

Test(fairness, after_a_turn_the_oldest_worker_of_the_largest_service_gives_way)
{
    fixture_open(SERVICE("job", "") OTHERS);
    start("job", "a");
    boot(0);
    advance(1);
    start("big", "bc");
    boot(1);
    advance(1);
    boot(2);
    step('a');
    step('b');
    step('c');
    crowd();
    advance(SECOND - 1);
    step('b');
    cr_assert_not(told_to_unload('b'));
    advance(1);
    step('a');
    step('b');
    step('c');
    end_run('b');
    cr_assert(retired(1));
    cr_assert_not(told_to_unload('a'));
    cr_assert_not(told_to_unload('c'));
}

Test(fairness, no_busy_worker_gives_way_once_the_waiting_one_has_started)
{
    fixture_open(SERVICE("job", "") OTHERS);
    start("job", "a");
    boot(0);
    step('a');
    crowd();
    boot(1);
    step('z');
    advance(5 * SECOND);
    step('a');
    step('z');
    cr_assert_not(told_to_unload('a'));
    cr_assert_not(told_to_unload('z'));
}

Test(fairness, min_workers_never_give_way)
{
    fixture_open(SERVICE("job", ONE_RUN_EACH "min_workers = 2;") OTHERS);
    boot(0);
    boot(1);
    start("job", "a");
    receive('a', "go", NEVER);
    crowd();
    advance(3 * SECOND);
    cr_assert_not(told_to_unload('a'));
    cr_assert_not(retired(0) || retired(1));
}

Test(fairness, min_workers_do_not_count_toward_the_size_of_a_service)
{
    fixture_open(SERVICE("job", ONE_RUN_EACH "min_workers = 2;") OTHERS);
    boot(0);
    boot(1);
    start("job", "ab");
    advance(1);
    start("big", "c");
    boot(2);
    step('a');
    step('b');
    step('c');
    crowd();
    advance(SECOND);
    step('a');
    step('b');
    step('c');
    cr_assert(told_to_unload('c'));
    cr_assert_not(told_to_unload('a') || told_to_unload('b'));
}
