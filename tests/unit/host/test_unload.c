/* Tests when a run must leave its worker. */
#include "common/clock.h"
#include "tests/unit/host/fixture.h"

TestSuite(unload, .fini = fixture_close, .timeout = 60);

Test(unload, an_idle_run_leaves_after_unload_after)
{
    fixture_open(SERVICE("job", "unload_after = \"10s\";"));
    start("job", "a");
    boot(0);
    advance(3 * SECOND);
    receive('a', "go", NEVER);
    advance(10 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
}

Test(unload, each_wait_gets_the_whole_of_unload_after)
{
    fixture_open(SERVICE("job", "unload_after = \"10s\";"));
    start("job", "a");
    boot(0);
    receive('a', "go", NEVER);
    advance(9 * SECOND);
    send_to('a', "go");
    receive('a', "again", NEVER);
    advance(10 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
}

Test(unload, a_run_whose_timer_is_far_off_leaves_at_once_and_returns_when_it_is_due)
{
    fixture_open(SERVICE("job", "unload_after = \"10s\";"));
    start("job", "ab");
    boot(0);
    sleep_for('a', 10 * SECOND + 1);
    sleep_for('b', 10 * SECOND);
    cr_assert(told_to_unload('a'));
    end_run('a');
    advance(10 * SECOND);
    cr_assert_str_eq(runs_in(0), "b");
    cr_assert_not(told_to_unload('b'));
    advance(1);
    cr_assert_str_eq(runs_in(0), "ab");
}

Test(unload, a_run_that_awaits_a_message_stays_although_its_timeout_is_far_off)
{
    fixture_open(SERVICE("job", "unload_after = \"10s\";"));
    start("job", "a");
    boot(0);
    receive('a', "go", 30 * MINUTE);
    advance(10 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
}

/* Leaves `a` waiting, after a load that replayed 20 steps and a receive. */
static void replay_a_long_journal(void)
{
    start("job", "a");
    boot(0);
    for (int i = 0; i < 20; i++)
        step('a');
    receive('a', "go", NEVER);
    advance(50);
    end_run('a');
    send_to('a', "go");
    for (int i = 0; i < 20; i++)
        step('a');
    receive('a', "go", NEVER);
    receive('a', "again", NEVER);
}

Test(unload, a_run_that_replayed_a_long_journal_stays_longer)
{
    fixture_open(SERVICE("job", "unload_after = \"50ms\";"));
    replay_a_long_journal();
    advance(200);
    cr_assert_not(told_to_unload('a'));
    advance(300);
    cr_assert(told_to_unload('a'));
}

Test(unload, an_unload_after_of_zero_holds_for_a_long_journal_too)
{
    fixture_open(SERVICE("job", "unload_after = \"0s\";"));
    replay_a_long_journal();
    cr_assert(told_to_unload('a'));
}

Test(unload, only_as_many_idle_runs_are_evicted_as_slots_are_needed)
{
    fixture_open(SERVICE("job", "concurrency = 3; max_workers = 1;"));
    start("job", "abc");
    boot(0);
    begin_step('a');
    receive('b', "go", NEVER);
    receive('c', "go", NEVER);
    start("job", "d");
    cr_assert_not(told_to_unload('a'));
    cr_assert(told_to_unload('b'));
    cr_assert_not(told_to_unload('c'));
    cr_assert_str_eq(runs_in(0), "abc");
    end_run('b');
    cr_assert_str_eq(runs_in(0), "acd");
}

Test(unload, a_drain_unloads_a_run_that_waits_at_once_and_any_other_at_its_next_call)
{
    fixture_open(SERVICE("job", ""));
    start("job", "ab");
    boot(0);
    receive('a', "go", NEVER);
    drain();
    cr_assert(told_to_unload('a'));
    end_run('a');
    advance(MINUTE);
    cr_assert_not(told_to_unload('b'));
    begin_step('b');
    cr_assert(told_to_unload('b'));
    end_run('b');
    cr_assert_str_eq(runs_in(0), "");
}

Test(unload, a_drain_waits_for_a_running_step_for_longer_than_stop_timeout)
{
    fixture_open(SERVICE("job", "stop_timeout = \"5s\";"));
    start("job", "a");
    boot(0);
    begin_step('a');
    drain();
    advance(MINUTE);
    cr_assert_not(told_to_unload('a'));
    cr_assert_not(killed(0));
    end_step('a');
    begin_step('a');
    cr_assert(told_to_unload('a'));
}

Test(unload, a_stop_retires_a_worker_whose_step_ends_in_time)
{
    fixture_open(SERVICE("job", "stop_timeout = \"5s\";"));
    start("job", "a");
    boot(0);
    begin_step('a');
    stop();
    advance(5 * SECOND - 1);
    end_step('a');
    begin_step('a');
    cr_assert_not(retired(0));
    end_run('a');
    cr_assert(retired(0));
    cr_assert_not(killed(0));
}

Test(unload, a_stop_cuts_a_step_off_after_stop_timeout_and_blames_no_instance)
{
    fixture_open(SERVICE("job", "stop_timeout = \"5s\";"));
    start("job", "a");
    boot(0);
    begin_step('a');
    advance(MINUTE);
    stop();
    advance(5 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
    advance(6 * SECOND - 1);
    cr_assert_not(killed(0));
    advance(1);
    cr_assert(killed(0));
    reap(0);
    cr_assert_eq(attempts_of('a'), 0);
}

Test(unload, a_worker_that_does_not_end_a_run_within_stop_timeout_is_killed)
{
    fixture_open(SERVICE("job", "stop_timeout = \"5s\"; unload_after = \"0s\";"));
    start("job", "a");
    boot(0);
    receive('a', "go", NEVER);
    cr_assert(told_to_unload('a'));
    advance(5 * SECOND - 1);
    cr_assert_not(killed(0));
    advance(1);
    cr_assert(killed(0));
}

Test(unload, a_run_that_saves_nothing_for_ownership_timeout_has_crashed)
{
    fixture_open(SERVICE("job", "ownership_timeout = \"20s\";"));
    start("job", "a");
    boot(0);
    advance(15 * SECOND);
    step('a');
    advance(20 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    end_run('a');
    cr_assert_eq(attempts_of('a'), 1);
}

Test(unload, waiting_does_not_count_toward_ownership_timeout)
{
    fixture_open(SERVICE("job", "ownership_timeout = \"20s\"; unload_after = \"5m\";"));
    start("job", "a");
    boot(0);
    receive('a', "go", NEVER);
    advance(MINUTE);
    send_to('a', "go");
    advance(20 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
}

Test(unload, ownership_timeout_ends_a_step_that_a_drain_waits_for)
{
    fixture_open(SERVICE("job", "ownership_timeout = \"20s\";"));
    start("job", "a");
    boot(0);
    begin_step('a');
    drain();
    advance(20 * SECOND - 1);
    cr_assert_not(told_to_unload('a'));
    advance(1);
    cr_assert(told_to_unload('a'));
}
