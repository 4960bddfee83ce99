#include "common/memory.h"
#include "tests/unit/flow/changed.h"

TestSuite(changes, .init = drive_start, .fini = drive_stop);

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

/* Opens a scope that must wait for its lock, and grants that. */
static struct call *locked_scope(const char *name)
{
    struct call *scope = request(TOP, "'op':'scope','name':'%s','lock':'key'", name);
    cr_assert_eq(scope->directive_count, 0);
    grant_lock();
    return scope;
}

Test(changes, a_lock_that_is_kept_for_undos_is_given_up_when_passed_and_taken_again_for_them)
{
    struct call *scope = locked_scope("old");
    step_with_undo(newest_handle(scope), "book");
    end(newest_handle(scope), 1, "");
    cr_assert_str_eq(undo_of(scope), "book");

    accept_changes();
    request(TOP, "'op':'receive','name':'other'");
    cr_assert_eq(asked_of_lock(ACTION_UNLOCK)->record, 1);

    accept_changes();
    scope = locked_scope("old");
    step_with_undo(newest_handle(scope), "book");
    end(newest_handle(scope), 1, "");
    cr_assert_str_eq(undo_of(scope), "book");
    asked_of_lock(ACTION_LOCK);
    end(newest_handle(scope), 0, "");
    cr_assert_eq(asked_of_lock(ACTION_UNLOCK)->record, 1);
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

static bool patched(int64_t handle, const char *name)
{
    struct call *call = request(handle, "'op':'patched','name':'%s'", name);
    assert_result(call, "ok");
    return json_is_true(json_object_get(call->reply.header, "patched"));
}

Test(changes, patched_is_false_in_old_rounds_and_true_in_later_ones_at_every_load)
{
    step(TOP, "round", "");
    step(TOP, "round", "");
    for (int load = 0; load < 3; load++) {
        reload();
        for (int round = 0; round < 4; round++) {
            cr_assert_eq(patched(TOP, "fix"), round >= 2);
            if (round >= 2)
                assert_result(step(TOP, "fix", ""), "ok");
            assert_result(step(TOP, "round", ""), "ok");
        }
    }
}

Test(changes, patched_is_false_above_a_sleep_that_has_begun_and_true_below_it)
{
    request(TOP, "'op':'sleep','duration':10");
    reload();
    cr_assert_not(patched(TOP, "above"));
    request(TOP, "'op':'sleep','duration':10");
    pass(10);
    cr_assert(patched(TOP, "below"));
}

Test(changes, patched_is_false_in_a_finished_branch_and_true_in_one_that_goes_on)
{
    end(handle_of(request(TOP, "'op':'parallel','name':'p','count':2"), 0), 0, NULL);
    reload();
    struct call *parallel = request(TOP, "'op':'parallel','name':'p','count':2");
    cr_assert_not(patched(handle_of(parallel, 0), "fix"));
    cr_assert(patched(handle_of(parallel, 1), "fix"));
}

Test(changes, a_marker_can_be_removed_even_if_a_step_shares_its_name)
{
    cr_assert(patched(TOP, "fix"));
    step(TOP, "fix", "kept");
    reload();
    cr_assert_str_eq(payload_of(step(TOP, "fix", "again")), "kept");
    finish(0);
    assert_status("completed");
    cr_assert_eq(drive.warned.warning_count, 0);
}

Test(changes, patched_is_answered_after_a_cancel)
{
    step(TOP, "a", "");
    cancel();
    reload();
    cr_assert_not(patched(TOP, "fix"));
    step(TOP, "a", "");
    cr_assert(patched(TOP, "fix"));
}

Test(changes, a_marker_recorded_late_does_not_hide_the_failed_step_from_a_retry)
{
    drive.options.suspend_on_error = true;
    reload();
    failing_step(TOP, "a", 3);
    reload();
    cr_assert_not(patched(TOP, "fix"));
    failing_step(TOP, "a", 3);
    finish(3);
    post(MAIL_RETRY, NULL, NULL);
    reload();
    cr_assert_not(patched(TOP, "fix"));
    assert_result(step(TOP, "a", ""), "ok");
}

static void force_changes(void)
{
    post(MAIL_FORCE_CHANGES, NULL, NULL);
    reload();
}

Test(changes, a_renamed_once_step_runs_again_only_by_force)
{
    once(TOP, "pay");
    reload();
    cr_assert_not(once(TOP, "pay-out"));
    assert_needs_force("once step", "step \"pay\"");
    accept_changes();
    cr_assert_not(once(TOP, "pay-out"));
    force_changes();
    cr_assert(once(TOP, "pay-out"));
    request(TOP, "'op':'receive','name':'go'");
    send_message("go", "");
    reload();
    cr_assert_not(once(TOP, "pay-out"));
    request(TOP, "'op':'receive','name':'go'");
    finish(0);
    assert_status("completed");
}

Test(changes, accepting_an_innocent_change_does_not_cover_a_once_step_further_on)
{
    once(TOP, "pay");
    reload();
    step(TOP, "notify", "");
    cr_assert_not(standing()->needs_force);
    accept_changes();
    assert_result(step(TOP, "notify", ""), "ok");
    cr_assert_not(once(newest_handle(request(TOP, "'op':'scope','name':'s'")), "pay"));
    assert_needs_force("once step", "step \"pay\"");
}

Test(changes, a_once_step_is_known_by_its_arguments_when_it_loses_its_name_and_its_once)
{
    once(TOP, "pay");
    accept_changes();
    cr_assert_eq(request(TOP, "'op':'step','name':'other','arguments':'x'")->directive_count, 0);
    assert_needs_force("once step", "step \"pay\"");
}

Test(changes, neither_an_end_nor_a_continue_passes_over_a_once_step)
{
    once(TOP, "pay");
    accept_changes();
    finish(0);
    assert_needs_force("once step", "ends before it");
    accept_changes();
    request(TOP, "'op':'continue'");
    assert_needs_force("once step", "ends before it");
}

Test(changes, ending_before_other_records_warns_or_under_strict_suspends)
{
    step(TOP, "a", "");
    drive.options.strict = true;
    reload();
    finish(0);
    assert_misfit("without coming to", "step \"a\"");
    drive.options.strict = false;
    reload();
    finish(0);
    assert_status("completed");
    cr_assert_str_eq(drive.warned.warnings[0].kind, "passed_over");
}

Test(changes, a_cancel_that_cannot_come_to_an_undo_suspends_until_the_code_is_back)
{
    step_with_undo(TOP, "drain");
    cancel();
    accept_changes();
    step(TOP, "notify", "");
    finish(125);
    assert_needs_force("an undo cannot run", "step \"drain\"");
    reload();
    step_with_undo(TOP, "drain");
    end(newest_handle(finish(125)), 0, NULL);
    assert_status("cancelled");
}

Test(changes, an_undo_that_the_code_has_dropped_is_given_up_only_by_force)
{
    step_with_undo(TOP, "drain");
    reload();
    step(TOP, "drain", "");
    finish(1);
    assert_needs_force("an undo cannot run", "no longer gives it an undo");
    force_changes();
    step(TOP, "drain", "");
    finish(1);
    assert_status("failed");
}

Test(changes, a_record_that_does_not_say_whether_it_had_an_undo_is_taken_to_have_one)
{
    step(TOP, "old", "");
    const char *released = "{\"k\":\"step\",\"n\":\"old\",\"o\":1,\"t\":1}";
    blob_unref(drive.stored.instance.records[0].entry);
    drive.stored.instance.records[0].entry = blob_copy(released, strlen(released));
    cancel();
    reload();
    step(TOP, "new", "");
    finish(125);
    assert_needs_force("an undo may be lost", "step \"old\"");
    reload();
    step(TOP, "old", "");
    finish(125);
    assert_status("cancelled");
}

Test(changes, a_cancel_reaches_a_child_whose_call_the_code_does_not_come_to)
{
    request(TOP, "'op':'call','type':'kid'");
    cancel();
    reload();
    step(TOP, "new", "");
    finish(125);
    assert_status("cancelled");
    cr_assert_eq(drive.action_list_count, 2);
    cr_assert_eq(drive.action_lists[1].actions[0].kind, ACTION_CANCEL);
}

Test(changes, a_once_step_whose_record_went_to_a_new_first_item_does_not_run_again)
{
    once(TOP, "pay");
    accept_changes();
    request(TOP, "'op':'step','name':'pay','once':true,'arguments':'new'");
    cr_assert_not(once(TOP, "pay"));
    assert_needs_force("once step", "asks anew");
    reload();
    request(TOP, "'op':'step','name':'pay','once':true,'arguments':'new'");
    cr_assert_not(once(TOP, "pay"));
    assert_needs_force("once step", "asks anew");
}

Test(changes, a_scope_added_inside_a_finished_one_gets_the_lock_that_a_later_scope_held)
{
    const char *outer = "'op':'scope','name':'outer'",
               *later = "'op':'scope','name':'later','sync':['v']";
    end(newest_handle(request_with(TOP, NULL, outer)), 0, NULL);
    request_with(TOP, NULL, later);
    post(MAIL_ACCEPT_CHANGES, NULL, NULL);
    reload();
    int64_t inside = newest_handle(request_with(TOP, NULL, outer));
    struct call *added = request(inside, "'op':'scope','name':'added','sync':['v']");
    end(newest_handle(added), 0, NULL);
    assert_result(added, "ok");
    end(inside, 0, NULL);
    cr_assert_eq(request_with(TOP, NULL, later)->directive_count, 1);
}

Test(changes, a_scope_added_to_a_finished_branch_gets_the_lock_that_a_queued_branch_held)
{
    const char *pair = "'op':'parallel','name':'p','count':2,'limit':1",
               *later = "'op':'scope','name':'later','sync':['v']";
    struct call *parallel = request_with(TOP, NULL, pair);
    end(handle_of(parallel, 0), 0, NULL);
    request_with(handle_of(parallel, 1), NULL, later);
    accept_changes();
    parallel = request_with(TOP, NULL, pair);
    struct call *added = request(handle_of(parallel, 0), "'op':'scope','name':'new','sync':['v']");
    cr_assert_eq(added->directive_count, 1);
    end(newest_handle(added), 0, NULL);
    end(handle_of(parallel, 0), 0, NULL);
    cr_assert_eq(request_with(handle_of(parallel, 1), NULL, later)->directive_count, 1);
}

Test(changes, a_scope_added_inside_a_finished_one_gets_the_key_that_a_later_scope_held)
{
    const char *outer = "'op':'scope','name':'outer'";
    end(newest_handle(request_with(TOP, NULL, outer)), 0, NULL);
    locked_scope("later");
    accept_changes();
    int64_t inside = newest_handle(request_with(TOP, NULL, outer));
    request(inside, "'op':'scope','name':'other','lock':'another key','timeout':0");
    cr_assert_eq(asked_of_lock(ACTION_UNLOCK)->record, 3);

    size_t before = drive.action_list_count;
    request(inside, "'op':'scope','name':'added','lock':'key'");
    cr_assert_eq(drive.action_list_count, before + 2);
    const struct action *first = drive.action_lists[before].actions;
    cr_assert(first->kind == ACTION_UNLOCK && first->request.record == 2);
    cr_assert_eq(asked_of_lock(ACTION_LOCK)->record, 4);
}

Test(changes, a_retried_scope_gets_the_key_that_a_later_scope_held)
{
    drive.options.suspend_on_error = true;
    reload();
    struct call *first = locked_scope("first");
    failing_step(newest_handle(first), "bad", 3);
    end(newest_handle(first), 3, NULL);
    locked_scope("later");

    accept_changes();
    int64_t inside = newest_handle(request(TOP, "'op':'scope','name':'first','lock':'key'"));
    step(inside, "bad", "");
    step_with_undo(inside, "added");
    end(inside, 3, NULL);
    assert_status("suspended");
    post(MAIL_RETRY, NULL, NULL);
    reload();
    request(TOP, "'op':'scope','name':'first','lock':'key'");
    const struct action *before = drive.action_lists[drive.action_list_count - 2].actions;
    cr_assert(before->kind == ACTION_UNLOCK && before->request.record == 3);
    cr_assert_eq(asked_of_lock(ACTION_LOCK)->record, 1);
}

#define CONCURRENT_ONCE "'op':'step','name':'%s','once':true,'concurrent':true"

Test(changes, the_retry_of_an_interrupted_once_step_does_not_repeat_its_former_name)
{
    drive.options.ordered = true;
    reload();
    end(newest_handle(request(TOP, CONCURRENT_ONCE, "pay")), 0, "");
    drive.stored.instance.deadline = drive.now;
    reload();
    request(TOP, CONCURRENT_ONCE, "pay-out");
    pass(1000);
    finish(1);
    assert_status("failed");
    drive.stored.instance.deadline = 0;
    post(MAIL_REVIVE, NULL, NULL);
    reload();
    cr_assert_eq(request(TOP, CONCURRENT_ONCE, "pay-out")->directive_count, 0);
    assert_needs_force("once step", "step \"pay\"");
}

Test(changes, a_concurrent_once_step_that_is_tried_again_does_not_repeat_a_later_namesake)
{
    drive.options.ordered = true;
    reload();
    request(TOP, CONCURRENT_ONCE ",'arguments':'ann'", "pay");
    end(newest_handle(request(TOP, CONCURRENT_ONCE ",'arguments':'bob'", "pay")), 0, "");
    crash();
    post(MAIL_RESOLVE_AGAIN, NULL, NULL);
    reload();
    cr_assert_eq(request(TOP, CONCURRENT_ONCE ",'arguments':'bob'", "pay")->directive_count, 0);
    assert_needs_force("once step", "step \"pay\"");
}

Test(changes, a_once_step_that_was_resolved_as_not_done_does_not_repeat_its_other_name)
{
    request(TOP, "'op':'step','name':'pay','once':true,'arguments':'x'");
    crash();
    post(MAIL_RESOLVE_AGAIN, NULL, NULL);
    reload();
    cr_assert(once(TOP, "pay-out"));
    reload();
    cr_assert_not(once(TOP, "pay"));
    assert_needs_force("once step", "step \"pay-out\"");
    force_changes();
    cr_assert(once(TOP, "pay"));
}

Test(changes, a_retry_finds_the_failed_step_of_an_undo_that_has_gained_one_before_it)
{
    step_with_undo(TOP, "drain");
    failing_step(newest_handle(finish(1)), "refill", 3);
    accept_changes();
    step_with_undo(TOP, "drain");
    int64_t undo = newest_handle(finish(1));
    step(undo, "log-in", "");
    assert_result(step(undo, "refill", ""), "failed");
    end(undo, 3, NULL);
    cr_assert_eq(standing()->suspension, SUSPENSION_UNDO_FAILED);

    post(MAIL_RETRY, NULL, NULL);
    reload();
    step_with_undo(TOP, "drain");
    undo = newest_handle(finish(1));
    cr_assert_eq(step(undo, "log-in", "")->directive_count, 0);
    assert_result(step(undo, "refill", ""), "ok");
    end(undo, 0, NULL);
    assert_status("failed");
}
