/* A `once` step that an edit has moved from one branch to another. */
#include "tests/unit/flow/changed.h"

TestSuite(moves, .init = drive_start, .fini = drive_stop);

#define PAY "'op':'step','name':'pay','once':true,'arguments':'x'"

/* The second branch has paid and waits. On replay the first asks to pay before the second has made
 * a call. Returns the first's call, and sets the second's handle. */
static struct call *pay_in_the_other_branch(int64_t *second)
{
    *second = handle_of(request(TOP, PAIR), 1);
    once(*second, "pay");
    request(*second, WAIT);
    reload();
    struct call *pair = request(TOP, PAIR);
    *second = handle_of(pair, 1);
    struct call *call = request(handle_of(pair, 0), PAY);
    cr_assert_eq(call->directive_count, 0);
    return call;
}

Test(moves, a_once_step_that_has_moved_to_another_branch_does_not_run_again)
{
    int64_t second;
    struct call *call = pay_in_the_other_branch(&second);
    request(second, WAIT);
    cr_assert_eq(call->directive_count, 0);
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_once_step_that_has_moved_from_behind_a_changed_scope_does_not_run_again)
{
    int64_t second = handle_of(request(TOP, PAIR), 1);
    end(newest_handle(request(second, "'op':'scope','name':'s'")), 0, NULL);
    once(second, "pay");
    accept_changes();
    struct call *pair = request(TOP, PAIR);
    request(newest_handle(request(handle_of(pair, 1), "'op':'scope','name':'s'")), WAIT);
    cr_assert_not(once(handle_of(pair, 0), "pay"));
    assert_needs_force("once step", "step \"pay\" in p/1");
}

static void fail_with_an_undo(int64_t handle)
{
    struct call *scope = request(handle, "'op':'scope','name':'s'");
    step_with_undo(newest_handle(scope), "book");
    end(newest_handle(scope), 1, NULL);
    request(newest_handle(scope), WAIT);
}

Test(moves, a_once_step_that_has_moved_from_a_branch_that_is_undoing_does_not_run_again)
{
    fail_with_an_undo(handle_of(request(TOP, PAIR), 1));
    accept_changes();
    cr_assert(once(handle_of(request(TOP, PAIR), 1), "pay"));
    reload();
    struct call *pair = request(TOP, PAIR);
    fail_with_an_undo(handle_of(pair, 1));
    cr_assert_not(once(handle_of(pair, 0), "pay"));
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_once_step_that_has_moved_and_left_its_record_to_another_does_not_run_again)
{
    int64_t second = handle_of(request(TOP, PAIR), 1);
    once(second, "pay");
    accept_changes();
    struct call *pair = request(TOP, PAIR);
    struct call *call = request(handle_of(pair, 0), PAY);
    request(handle_of(pair, 1), "'op':'step','name':'pay','once':true,'arguments':'y'");
    cr_assert_eq(call->directive_count, 0);
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_once_step_runs_as_soon_as_another_branch_has_come_to_its_like)
{
    int64_t second;
    struct call *call = pay_in_the_other_branch(&second);
    cr_assert_not(once(second, "pay"));
    cr_assert_eq(call->directive_count, 1);
}

Test(moves, a_once_step_does_not_wait_for_ever_for_another_branch)
{
    int64_t second;
    struct call *call = pay_in_the_other_branch(&second);
    pass(9999);
    cr_assert_eq(call->directive_count, 0);
    pass(1);
    cr_assert_eq(call->directive_count, 1);
}

Test(moves, a_once_step_that_has_moved_from_a_queued_branch_does_not_run_again)
{
    struct call *pair = request(TOP, PAIR ",'limit':1");
    end(handle_of(pair, 0), 0, NULL);
    once(handle_of(pair, 1), "pay");
    accept_changes();
    cr_assert_not(once(handle_of(request(TOP, PAIR ",'limit':1"), 0), "pay"));
    assert_needs_force("once step", "step \"pay\" in p/1");
}

#define ONE_BY_ONE PAIR ",'any':true,'limit':1"

/* The second branch of a race has paid, both have failed, and the instance has been retried. */
static int64_t retry_first_branch(const char *payment)
{
    struct call *race = request(TOP, ONE_BY_ONE);
    failing_step(handle_of(race, 0), "check", 3);
    end(handle_of(race, 0), 3, NULL);
    end(newest_handle(request(handle_of(race, 1), "%s", payment)), 0, NULL);
    failing_step(handle_of(race, 1), "check", 3);
    end(handle_of(race, 1), 3, NULL);
    finish(3);
    post(MAIL_REVIVE, NULL, NULL);
    reload();
    int64_t first = handle_of(request(TOP, ONE_BY_ONE), 0);
    assert_result(step(first, "check", ""), "ok");
    return first;
}

Test(moves, a_once_step_that_has_moved_from_a_branch_that_a_retry_has_queued_does_not_run_again)
{
    cr_assert_eq(request(retry_first_branch(PAY), PAY)->directive_count, 0);
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_once_step_runs_if_it_shares_only_its_name_with_one_in_a_queued_branch)
{
    const char *payment = "'op':'step','name':'pay','once':true";
    cr_assert_eq(request(retry_first_branch(payment), "%s", payment)->directive_count, 1);
}

Test(moves, a_once_step_that_was_put_before_a_wait_and_then_moved_does_not_run_again)
{
    request(handle_of(request(TOP, PAIR), 1), WAIT);
    accept_changes();
    int64_t second = handle_of(request(TOP, PAIR), 1);
    cr_assert(once(second, "pay"));
    request(second, WAIT);
    reload();
    struct call *pair = request(TOP, PAIR);
    request(handle_of(pair, 1), WAIT);
    cr_assert_not(once(handle_of(pair, 0), "pay"));
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_once_step_waits_for_a_branch_whose_answer_is_not_saved_yet)
{
    const char *scope = "'op':'scope','name':'s'";
    drive.options.ordered = true;
    reload();
    request(handle_of(request(TOP, PAIR), 0), "%s", scope);
    accept_changes();
    struct call *pair = request(TOP, PAIR);
    struct call *call = request(handle_of(pair, 0), PAY);
    request(handle_of(pair, 1), WAIT);
    end(newest_handle(call), 0, NULL);
    request(handle_of(pair, 0), "%s", scope);

    accept_changes();
    pair = request(TOP, PAIR);
    struct call *inner = request(handle_of(pair, 0), "%s", scope);
    call = request(handle_of(pair, 1), PAY);
    struct frame ending = {
        .header = json_pack("{ss sI}", "op", "end", "handle", (json_int_t)newest_handle(inner))};
    flow_request(drive.flow, 0, &ending, drive.now);
    frame_clear(&ending);
    pass(0);
    cr_assert_eq(call->directive_count, 0);
    end(handle_of(pair, 0), 0, NULL);
    assert_needs_force("once step", "step \"pay\" in p/0");
}

Test(moves, a_once_step_that_has_moved_from_an_interrupted_branch_does_not_run_again)
{
    int64_t second = handle_of(request(TOP, PAIR), 1);
    request(second, WAIT);
    accept_changes();
    second = handle_of(request(TOP, PAIR), 1);
    cr_assert(once(second, "pay"));
    request(second, WAIT);
    drive.stored.instance.deadline = drive.now;
    reload();
    struct call *pair = request(TOP, PAIR);
    once(handle_of(pair, 1), "pay");
    assert_result(request(handle_of(pair, 1), WAIT), "interrupted");

    drive.stored.instance.deadline = 0;
    accept_changes();
    pair = request(TOP, PAIR);
    assert_result(request(handle_of(pair, 1), WAIT), "interrupted");
    end(handle_of(pair, 1), 1, NULL);
    cr_assert_not(once(handle_of(pair, 0), "pay"));
    assert_needs_force("once step", "step \"pay\" in p/1");
}

Test(moves, a_concurrent_once_step_that_is_tried_again_does_not_repeat_itself_from_a_scope)
{
    drive.options.ordered = true;
    reload();
    request(TOP, PAY ",'concurrent':true");
    crash();
    post(MAIL_RESOLVE_AGAIN, NULL, NULL);
    reload();
    cr_assert(once(newest_handle(request(TOP, "'op':'scope','name':'s'")), "pay"));
    reload();
    cr_assert_eq(request(TOP, PAY ",'concurrent':true")->directive_count, 0);
    assert_needs_force("once step", "step \"pay\" in s");
}

/* The second branch has paid under a lock, which it has given up and waits for again. Returns the
 * handle of the first. */
static int64_t pay_under_a_lost_lock(struct call **waiting)
{
    const char *scope = "'op':'scope','name':'s','lock':'key'";
    struct call *locked = request(handle_of(request(TOP, PAIR), 1), "%s", scope);
    grant_lock();
    cr_assert(once(newest_handle(locked), "pay"));
    accept_changes();
    request(TOP, WAIT);
    accept_changes();
    struct call *pair = request(TOP, PAIR);
    *waiting = request(handle_of(pair, 1), "%s", scope);
    cr_assert_eq((*waiting)->directive_count, 0);
    return handle_of(pair, 0);
}

Test(moves, a_once_step_that_has_moved_from_a_scope_that_awaits_its_lock_does_not_run_again)
{
    struct call *scope;
    struct call *call = request(pay_under_a_lost_lock(&scope), PAY);
    cr_assert_eq(call->directive_count, 0);
    grant_lock();
    request(newest_handle(scope), WAIT);
    cr_assert_eq(call->directive_count, 0);
    assert_needs_force("once step", "step \"pay\" in p/1/s");
}

Test(moves, a_once_step_waits_for_a_lock_only_if_it_may_have_moved_and_not_for_ever)
{
    struct call *scope;
    int64_t first = pay_under_a_lost_lock(&scope);
    end(newest_handle(request(first, "'op':'step','name':'b','once':true,'arguments':'y'")), 0, "");
    struct call *call = request(first, PAY);
    pass(9999);
    cr_assert_eq(call->directive_count, 0);
    pass(1);
    cr_assert_eq(call->directive_count, 1);
}
