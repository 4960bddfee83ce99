/* The five experiments on branches, scopes and blocking calls. */
#include "tests/unit/flow/drive.h"

static struct call *both;
static int64_t left, right;

static void open_branches(void)
{
    both = request(TOP, "'op':'parallel','name':'both','count':2");
    left = handle_of(both, 0);
    right = handle_of(both, 1);
}

static void start(void)
{
    drive_start();
    open_branches();
}

TestSuite(experiments, .init = start, .fini = drive_stop);

static struct call *sync_on(int64_t handle, const char *names)
{
    return request(handle, "'op':'scope','name':'s','sync':[%s]", names);
}

static struct call *block(int64_t handle)
{
    return request(handle, "'op':'step','name':'block'");
}

static struct call *set(int64_t handle, const char *value)
{
    return request_with(handle, value, "'op':'set','name':'x'");
}

static struct call *get(int64_t handle)
{
    return request(handle, "'op':'get','name':'x'");
}

Test(experiments, scopes_that_share_a_variable_run_one_after_the_other)
{
    struct call *first = sync_on(left, "'x'");
    struct call *second = sync_on(right, "'y','x'");
    set(newest_handle(first), "left");
    cr_assert_eq(second->directive_count, 0);
    end(newest_handle(first), 0, NULL);
    cr_assert_str_eq(payload_of(get(newest_handle(second))), "left");
}

Test(experiments, a_lock_outlives_a_reload_in_which_the_other_branch_comes_first)
{
    struct call *holder = sync_on(left, "'x'");
    request(newest_handle(holder), "'op':'sleep','duration':10");
    reload();
    open_branches();
    struct call *waiter = sync_on(right, "'x'");
    holder = sync_on(left, "'x'");
    request(newest_handle(holder), "'op':'sleep','duration':10");
    cr_assert_eq(waiter->directive_count, 0);
    assert_status("idle");
    pass(10);
    end(newest_handle(holder), 0, NULL);
    cr_assert_eq(waiter->directive_count, 1);
}

static void assert_unsynchronized(void)
{
    end(left, 0, NULL);
    end(right, 1, NULL);
    assert_result(both, "unsynchronized");
    assert_mentions(text_in(&both->reply, "message"), "parallel \"both\"");
    assert_mentions(text_in(&both->reply, "message"), "\"x\" by branch 0 and branch 1");
}

Test(experiments, without_the_scopes_a_read_after_a_write_is_unsynchronized)
{
    set(left, "left");
    assert_result(get(right), "unsynchronized");
    assert_unsynchronized();
}

Test(experiments, so_is_a_write_after_a_read_with_a_reload_between)
{
    assert_result(get(left), "not_found");
    reload();
    open_branches();
    assert_result(set(right, "right"), "unsynchronized");
    cr_assert_null(stored_get(&drive.stored, "x"));
    get(left);
    assert_unsynchronized();
}

Test(experiments, a_scope_in_one_branch_only_or_on_another_variable_is_not_enough)
{
    struct call *scope = sync_on(left, "'x'");
    set(newest_handle(scope), "left");
    end(newest_handle(scope), 0, NULL);
    assert_result(get(newest_handle(sync_on(right, "'y'"))), "unsynchronized");
}

Test(experiments, a_scope_around_the_whole_parallel_is_not_enough)
{
    struct call *scope = sync_on(left, "'x'");
    struct call *inner = request(newest_handle(scope), "'op':'parallel','name':'p','count':2");
    set(handle_of(inner, 0), "one");
    assert_result(set(handle_of(inner, 1), "two"), "unsynchronized");
}

Test(experiments, branches_that_only_read_need_no_scope)
{
    assert_result(get(left), "not_found");
    assert_result(get(right), "not_found");
}

Test(experiments, a_throw_does_not_cut_into_a_blocking_call_and_is_caught_after_it)
{
    struct call *call = block(right);
    end(left, 3, NULL);
    assert_result(call, "open");
    end(newest_handle(call), 0, NULL);
    assert_result(call, "interrupted");
    struct call *next = step(right, "next", "");
    assert_result(next, "interrupted");
    cr_assert_eq(next->directive_count, 0);
    assert_result(both, "open");
    end(right, 125, NULL);
    assert_result(both, "failed");
    cr_assert_eq(number_in(&both->reply, "status"), 3);
}

Test(experiments, with_no_common_variable_the_blocking_calls_overlap)
{
    cr_assert_eq(block(newest_handle(sync_on(left, "'x'")))->directive_count, 1);
    cr_assert_eq(block(newest_handle(sync_on(right, "'y'")))->directive_count, 1);
}

Test(experiments, plain_objects_force_no_order_even_beside_an_atomic_scope)
{
    struct call *atomic = request(left, "'op':'scope','name':'s','atomic':true");
    cr_assert_eq(block(newest_handle(atomic))->directive_count, 1);
    cr_assert_eq(block(newest_handle(sync_on(right, "")))->directive_count, 1);
}

Test(experiments, a_throw_ends_a_sleep_at_once)
{
    struct call *sleep = request(right, "'op':'sleep','duration':3000");
    end(left, 3, NULL);
    assert_result(sleep, "interrupted");
}

Test(experiments, a_throw_ends_a_receive_at_once)
{
    struct call *receive = request(right, "'op':'receive','name':'m'");
    end(left, 3, NULL);
    assert_result(receive, "interrupted");
    cr_assert_null(standing()->waiting_for);
}

Test(experiments, a_timeout_ends_a_receive_and_a_wait_for_a_lock_at_once)
{
    struct call *holder = request(left, "'op':'scope','name':'s','sync':['x'],'timeout':20");
    struct call *receive = request(newest_handle(holder), "'op':'receive','name':'m'");
    struct call *waiter = request(right, "'op':'scope','name':'s','atomic':true,'timeout':10");
    pass(10);
    assert_result(waiter, "timeout");
    cr_assert_eq(waiter->directive_count, 0);
    pass(10);
    assert_result(receive, "interrupted");
    end(newest_handle(holder), 125, NULL);
    assert_result(holder, "timeout");
}

Test(experiments, a_timeout_is_raised_when_a_blocking_call_returns_and_rolls_an_atomic_scope_back)
{
    struct call *scope = request(left, "'op':'scope','name':'s','atomic':true,'timeout':10");
    set(newest_handle(scope), "pending");
    request(newest_handle(scope), "'op':'send','instance':'other','name':'m'");
    cr_assert_str_eq(payload_of(get(newest_handle(scope))), "pending");
    struct call *call = block(newest_handle(scope));
    pass(30);
    assert_result(call, "open");
    end(newest_handle(call), 0, NULL);
    end(newest_handle(scope), 125, NULL);
    assert_result(scope, "timeout");
    assert_result(get(left), "not_found");
    cr_assert_eq(drive.action_list_count, 0);
}
