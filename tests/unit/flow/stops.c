#include "tests/unit/flow/drive.h"

TestSuite(stops, .init = drive_start, .fini = drive_stop);

#define TOLD "'op':'step','name':'a','notify':true"
#define NAP "'op':'sleep','duration':5000"

static void assert_stopped(const struct call *call, int status)
{
    const struct frame *newest = &call->directives[call->directive_count - 1];
    cr_assert(json_is_true(json_object_get(newest->header, "stop")));
    cr_assert_eq(number_in(newest, "status"), status);
}

static void set_deadline(int64_t ms)
{
    drive.stored.instance.deadline = drive.now + ms;
    reload();
}

Test(stops, a_try_stalls_only_when_its_progress_has_ceased_and_is_then_retried)
{
    struct call *call = request(TOP, TOLD ",'stall':1000,'retries':1,'backoff':0");
    pass(999);
    request(newest_handle(call), "'op':'progress','text':'same'");
    pass(999);
    request(newest_handle(call), "'op':'progress','text':'same'");
    pass(999);
    cr_assert_eq(call->directive_count, 1);
    pass(1);
    assert_stopped(call, 124);
    end(newest_handle(call), 124, NULL);
    cr_assert_str_eq(newest_text(call, "do"), "try");
}

Test(stops, a_try_that_outruns_its_timeout_is_warned_of_once)
{
    request(TOP, TOLD ",'timeout':1000");
    pass(6999);
    cr_assert_eq(drive.warned.warning_count, 0);
    pass(1);
    pass(60000);
    cr_assert_eq(drive.warned.warning_count, 1);
    cr_assert_str_eq(drive.warned.warnings[0].kind, "timeout_overrun");
    cr_assert_not(flow_overdue(drive.flow));
}

Test(stops, past_kill_after_a_try_has_timed_out_and_only_the_next_run_retries_it)
{
    struct call *call = request(TOP, TOLD ",'kill_after':1000,'retries':1,'backoff':0");
    pass(1000);
    cr_assert(flow_overdue(drive.flow));
    cr_assert_eq(call->directive_count, 1);
    assert_status("executing");
    assert_result(request(newest_handle(call), "'op':'end','status':0"), "invalid");
    reload();
    cr_assert_eq(number_in(&request(TOP, TOLD)->directives[0], "attempt"), 2);
}

Test(stops, cancel_now_stops_a_try_but_no_undo)
{
    step_with_undo(TOP, "done");
    struct call *call = request(TOP, TOLD);
    cancel_now();
    assert_stopped(call, 125);
    end(newest_handle(call), 125, NULL);
    assert_result(call, "interrupted");
    struct call *undoing = request(newest_handle(finish(125)), TOLD);
    cancel_now();
    pass(60000);
    cr_assert_eq(undoing->directive_count, 1);
    cr_assert_not(flow_overdue(drive.flow));
}

Test(stops, a_stopped_try_that_succeeds_is_undone)
{
    struct call *call = request(TOP, TOLD ",'undo':'a'");
    cancel_now();
    end(newest_handle(call), 0, NULL);
    cr_assert_str_eq(undo_of(finish(125)), "a");
}

Test(stops, a_stopped_once_step_is_in_doubt_whatever_it_says)
{
    struct call *call = request(TOP, TOLD ",'once':true");
    cancel_now();
    request(newest_handle(call), "'op':'end','status':1,'certain':true");
    cr_assert_eq(standing()->suspension, SUSPENSION_IN_DOUBT);
}

Test(stops, a_try_that_cannot_be_told_is_overdue_a_second_after_the_grace)
{
    request(TOP, "'op':'step','name':'a','once':true");
    cancel_now();
    pass(5999);
    cr_assert_not(flow_overdue(drive.flow));
    pass(1);
    cr_assert(flow_overdue(drive.flow));
    cr_assert_eq(standing()->suspension, SUSPENSION_IN_DOUBT);
}

Test(stops, after_cancel_now_a_lost_try_runs_again_for_the_grace_if_it_has_an_undo)
{
    request(TOP, TOLD ",'undo':'a'");
    cancel_now();
    crash();
    struct call *call = request(TOP, TOLD ",'undo':'a'");
    cr_assert_str_eq(newest_text(call, "do"), "try");
    pass(5000);
    assert_stopped(call, 125);
}

Test(stops, the_deadline_wakes_a_waiting_instance_which_fails_and_can_be_retried)
{
    drive.options.suspend_on_error = true;
    set_deadline(1000);
    request(TOP, NAP);
    cr_assert_eq(standing()->next_timer, drive.now + 1000);
    drive.now += 1000;
    reload();
    assert_result(request(TOP, NAP), "interrupted");
    assert_result(request(TOP, "'op':'continue'"), "interrupted");
    finish(0);
    assert_status("failed");
    cr_assert_str_eq(standing()->reason, "the instance timed out");

    post(MAIL_REVIVE, NULL, NULL);
    set_deadline(10000);
    struct call *nap = request(TOP, NAP);
    pass(4000);
    assert_result(nap, "ok");
    finish(0);
    assert_status("completed");
}

Test(stops, a_retry_runs_the_step_that_the_deadline_stopped)
{
    set_deadline(1000);
    struct call *call = request(TOP, TOLD);
    pass(1000);
    assert_stopped(call, 124);
    end(newest_handle(call), 124, NULL);
    finish(125);
    post(MAIL_REVIVE, NULL, NULL);
    set_deadline(1000);
    assert_result(step(TOP, "a", ""), "ok");
}

Test(stops, a_wake_does_not_bring_the_deadline_forward)
{
    set_deadline(60000);
    request(TOP, NAP);
    post(MAIL_WAKE, NULL, NULL);
    deliver();
    finish(0);
    assert_status("completed");
}

Test(stops, the_deadline_neither_covers_undos_nor_replaces_an_earlier_failure)
{
    set_deadline(1000);
    step_with_undo(TOP, "done");
    int64_t undo = newest_handle(finish(3));
    struct call *nap = request(undo, NAP);
    pass(1000);
    cr_assert_eq(standing()->next_timer, drive.now + 4000);
    pass(4000);
    assert_result(nap, "ok");
    end(undo, 0, NULL);
    cr_assert_str_eq(standing()->reason, "the workflow failed with status 3");
}

Test(stops, in_a_drain_code_runs_on_to_its_next_call)
{
    struct call *call = request(TOP, TOLD);
    flow_drain(drive.flow);
    cr_assert_not(flow_code_running(drive.flow));
    end(newest_handle(call), 0, NULL);
    cr_assert(flow_code_running(drive.flow));
    assert_result(request(TOP, NAP), "open");
    cr_assert_not(flow_code_running(drive.flow));
}

Test(stops, a_drain_accepts_a_finish_unless_it_needs_an_undo)
{
    step_with_undo(TOP, "done");
    flow_drain(drive.flow);
    cr_assert_eq(finish(3)->directive_count, 0);
    assert_status("executing");
    reload();
    step_with_undo(TOP, "done");
    flow_drain(drive.flow);
    assert_result(finish(0), "ok");
    assert_status("completed");
}
