#include "tests/unit/flow/drive.h"

TestSuite(undos, .init = drive_start, .fini = drive_stop);

static void run_undo(struct call *call, const char *expected)
{
    cr_assert_str_eq(undo_of(call), expected);
    end(newest_handle(call), 0, NULL);
}

Test(undos, run_newest_first_across_branches_and_scopes)
{
    struct call *pair = request(TOP, PAIR);
    struct call *scope = request(handle_of(pair, 1), "'op':'scope','name':'s'");
    step_with_undo(newest_handle(scope), "one");
    step_with_undo(handle_of(pair, 0), "two");
    step_with_undo(newest_handle(scope), "three");
    end(handle_of(pair, 0), 1, NULL);
    end(newest_handle(scope), 0, NULL);
    end(handle_of(pair, 1), 125, NULL);
    cr_assert_str_eq(blob_data(pair->directives[2].payload), "three");
    run_undo(pair, "three");
    run_undo(pair, "two");
    run_undo(pair, "one");
    assert_result(pair, "failed");
    cr_assert_eq(finish(1)->directive_count, 0);
}

Test(undos, a_completed_scopes_undo_replaces_those_inside_it)
{
    struct call *scope = request(TOP, "'op':'scope','name':'s','undo':'whole'");
    step_with_undo(newest_handle(scope), "part");
    end(newest_handle(scope), 0, NULL);
    run_undo(finish(1), "whole");
    assert_status("failed");
}

static struct call *run_until_cancelled(void)
{
    step_with_undo(TOP, "a");
    step_with_undo(TOP, "b");
    request(TOP, "'op':'receive','name':'m'");
    cancel();
    return finish(125);
}

Test(undos, after_a_cancel_their_own_steps_and_sleeps_all_run)
{
    struct call *ending = run_until_cancelled();
    assert_result(step(newest_handle(ending), "refund", "first"), "ok");
    request(newest_handle(ending), "'op':'sleep','duration':50");
    assert_status("idle");

    drive.now += 50;
    reload();
    ending = run_until_cancelled();
    cr_assert_str_eq(payload_of(step(newest_handle(ending), "refund", "second")), "first");
    assert_result(request(newest_handle(ending), "'op':'sleep','duration':50"), "ok");
    run_undo(ending, "b");
    assert_result(step(newest_handle(ending), "release", ""), "ok");
    run_undo(ending, "a");
    assert_status("cancelled");
}

Test(undos, a_cancel_that_no_call_has_seen_still_undoes_and_ends_in_cancelled)
{
    step_with_undo(TOP, "a");
    cancel();
    assert_result(request(TOP, "'op':'continue'"), "interrupted");
    run_undo(finish(0), "a");
    assert_status("cancelled");
}

Test(undos, one_that_fails_suspends_and_a_retry_goes_on_from_its_failed_step)
{
    struct call *ending = run_until_cancelled();
    step(newest_handle(ending), "look", "");
    failing_step(newest_handle(ending), "refund", 6);
    end(newest_handle(ending), 6, NULL);
    cr_assert_eq(standing()->suspension, SUSPENSION_UNDO_FAILED);
    assert_mentions(standing()->reason, "step \"refund\" in undo b");

    post(MAIL_RETRY, NULL, NULL);
    reload();
    ending = run_until_cancelled();
    cr_assert_eq(step(newest_handle(ending), "look", "")->directive_count, 0);
    assert_result(step(newest_handle(ending), "refund", ""), "ok");
    run_undo(ending, "b");
    run_undo(ending, "a");
    assert_status("cancelled");
}

static struct call *fail_beside_a_sleep(void)
{
    drive.options.suspend_on_error = true;
    reload();
    struct call *pair = request(TOP, PAIR);
    step_with_undo(handle_of(pair, 0), "reserve");
    request(handle_of(pair, 0), "'op':'sleep','duration':100");
    failing_step(handle_of(pair, 1), "charge", 6);
    end(handle_of(pair, 1), 6, NULL);
    end(handle_of(pair, 0), 125, NULL);
    return pair;
}

Test(undos, suspend_on_error_stops_before_them_and_a_retry_takes_the_interruption_back)
{
    cr_assert_str_eq(undo_of(fail_beside_a_sleep()), "");
    cr_assert_eq(standing()->suspension, SUSPENSION_ERROR);
    assert_mentions(standing()->reason, "step \"charge\"");

    post(MAIL_RETRY, NULL, NULL);
    drive.now += 60;
    reload();
    struct call *pair = request(TOP, PAIR);
    cr_assert_eq(step_with_undo(handle_of(pair, 0), "reserve")->directive_count, 0);
    struct call *sleep = request(handle_of(pair, 0), "'op':'sleep','duration':100");
    assert_result(step(handle_of(pair, 1), "charge", ""), "ok");
    end(handle_of(pair, 1), 0, NULL);
    pass(40);
    assert_result(sleep, "ok");
    end(handle_of(pair, 0), 0, NULL);
    finish(0);
    assert_status("completed");
}

Test(undos, a_cancel_runs_those_that_suspend_on_error_held_back)
{
    fail_beside_a_sleep();
    drive.stored.instance.cancelled = true;
    run_undo(fail_beside_a_sleep(), "reserve");
    finish(6);
    assert_status("cancelled");
}

Test(undos, suspend_on_error_lets_a_failure_with_nothing_to_undo_be_handled)
{
    drive.options.suspend_on_error = true;
    reload();
    struct call *scope = request(TOP, "'op':'scope','name':'s'");
    end(newest_handle(scope), 1, NULL);
    assert_result(scope, "failed");
    failing_step(TOP, "last", 2);
    assert_result(finish(2), "open");
    assert_status("suspended");

    post(MAIL_RETRY, NULL, NULL);
    reload();
    scope = request(TOP, "'op':'scope','name':'s'");
    end(newest_handle(scope), 1, NULL);
    assert_result(step(TOP, "last", ""), "ok");
    finish(0);
    assert_status("completed");
}
