#include "tests/unit/flow/drive.h"

TestSuite(changes, .init = drive_start, .fini = drive_stop);

static void assert_misfit(const char *recorded, const char *found)
{
    cr_assert_eq(standing()->suspension, SUSPENSION_CHANGED_CODE);
    assert_mentions(standing()->reason, recorded);
    assert_mentions(standing()->reason, found);
}

static void accept_changes(void)
{
    post(MAIL_ACCEPT_CHANGES, NULL, NULL);
    reload();
}

Test(changes, another_kind_under_a_recorded_key_never_gets_its_answer)
{
    step(TOP, "a", "output");
    reload();
    assert_result(request(TOP, "'op':'receive','name':'a'"), "open");
    assert_misfit("step \"a\"", "receive \"a\"");
    cr_assert_eq(drive.writes, 1);

    accept_changes();
    assert_result(request(TOP, "'op':'receive','name':'a'"), "open");
    assert_status("idle");
    cr_assert_eq(drive.stored.instance.mail_count, 0);
    reload();
    request(TOP, "'op':'receive','name':'a'");
    assert_status("idle");
}

Test(changes, a_step_whose_arguments_differ_suspends_and_once_accepted_is_not_run_again)
{
    end(newest_handle(request(TOP, "'op':'step','name':'a','arguments':'pay 5'")), 0, "paid");
    reload();
    request(TOP, "'op':'step','name':'a','arguments':'pay 6'");
    assert_misfit("pay 5", "pay 6");
    accept_changes();
    crash();
    cr_assert_str_eq(payload_of(request(TOP, "'op':'step','name':'a','arguments':'pay 6'")),
                     "paid");
}

Test(changes, a_new_step_before_recorded_ones_runs_only_once_accepted)
{
    step(TOP, "old", "kept");
    reload();
    cr_assert_eq(step(TOP, "new", "")->directive_count, 0);
    assert_misfit("step \"old\"", "step \"new\"");
    accept_changes();
    assert_result(step(TOP, "new", ""), "ok");
    cr_assert_str_eq(payload_of(step(TOP, "old", "")), "kept");
}

Test(changes, a_new_step_in_a_finished_scope_suspends)
{
    end(newest_handle(request(TOP, "'op':'scope','name':'s'")), 0, NULL);
    reload();
    step(newest_handle(request(TOP, "'op':'scope','name':'s'")), "new", "");
    assert_misfit("scope \"s\"", "step \"new\"");
}

Test(changes, another_number_of_branches_suspends)
{
    request(TOP, "'op':'parallel','name':'p','count':2");
    reload();
    request(TOP, "'op':'parallel','name':'p','count':3");
    assert_misfit("2 branches", "3 branches");
    accept_changes();
    cr_assert_eq(request(TOP, "'op':'parallel','name':'p','count':3")->directive_count, 3);
}

Test(changes, code_that_now_fails_before_its_recorded_steps_does_not_lose_their_undos)
{
    step_with_undo(TOP, "a");
    reload();
    request(TOP, "'op':'finish','status':2,'message':'syntax error'");
    assert_misfit("step \"a\"", "syntax error");
}

Test(changes, steps_after_the_recorded_ones_and_labels_anywhere_fit)
{
    step(TOP, "a", "");
    reload();
    request(TOP, "'op':'label','name':'k','value':'v'");
    outcome(0, ERROR_NONE, NULL);
    deliver();
    step(TOP, "a", "");
    assert_result(step(TOP, "b", ""), "ok");
}

Test(changes, a_scope_that_the_code_has_lost_does_not_keep_its_lock)
{
    request(TOP, "'op':'scope','name':'old','sync':['x']");
    accept_changes();
    cr_assert_eq(request(TOP, "'op':'scope','name':'new','sync':['x']")->directive_count, 1);
}

Test(changes, a_cancel_ends_in_cancelled_whatever_has_changed)
{
    step(TOP, "old", "");
    cancel();
    reload();
    assert_result(step(TOP, "new", ""), "interrupted");
    finish(125);
    assert_status("cancelled");
}
