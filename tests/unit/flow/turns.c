#include "tests/unit/flow/drive.h"

static void start_ordered(void)
{
    drive_start();
    drive.options.ordered = true;
    reload();
}

TestSuite(turns, .init = start_ordered, .fini = drive_stop);

static struct call *open_step(const char *name)
{
    return request(TOP, "'op':'step','name':'%s','concurrent':true", name);
}

static void settled(int count)
{
    request(TOP, "'op':'settled','count':%d", count);
}

/* Records the steps "a" and "b", of which "b" ends first. */
static void record_b_then_a(void)
{
    struct call *a = open_step("a"), *b = open_step("b");
    end(newest_handle(b), 0, "b");
    settled(1);
    end(newest_handle(a), 0, "a");
    settled(2);
    assert_result(a, "ok");
}

/* Records a step in each of two branches, of which the second's ends first. */
static void record_right_then_left(void)
{
    struct call *pair = request(TOP, PAIR);
    struct call *left = request(handle_of(pair, 0), "'op':'step','name':'s'");
    step(handle_of(pair, 1), "s", "right");
    request(handle_of(pair, 1), WAIT);
    end(newest_handle(left), 0, "left");
    assert_result(left, "ok");
}

Test(turns, concurrent_steps_are_answered_as_they_first_ended_and_replay_writes_nothing)
{
    record_b_then_a();
    size_t writes = drive.writes;
    reload();
    cr_assert(flow_ordered(drive.flow));
    struct call *a = open_step("a");
    assert_result(a, "open");
    assert_status("executing");
    assert_result(open_step("b"), "ok");
    assert_result(a, "open");
    settled(1);
    cr_assert_str_eq(payload_of(a), "a");
    cr_assert(json_is_true(json_object_get(a->reply.header, "ordered")));
    cr_assert_eq(drive.writes, writes);
}

Test(turns, a_branch_is_answered_when_the_one_before_it_has_come_to_rest)
{
    record_right_then_left();
    reload();
    struct call *pair = request(TOP, PAIR);
    cr_assert_eq(pair->directive_count, 1);
    struct call *left = step(handle_of(pair, 0), "s", "");
    assert_result(step(handle_of(pair, 1), "s", ""), "ok");
    assert_result(left, "open");
    request(handle_of(pair, 1), WAIT);
    cr_assert_str_eq(payload_of(left), "left");
}

Test(turns, a_record_that_no_branch_can_reach_is_not_waited_for)
{
    record_right_then_left();
    reload();
    struct call *pair = request(TOP, PAIR);
    struct call *left = step(handle_of(pair, 0), "s", "");
    end(handle_of(pair, 1), 0, NULL);
    cr_assert_str_eq(payload_of(left), "left");
}

Test(turns, a_concurrent_call_that_is_not_made_again_is_given_up)
{
    record_b_then_a();
    reload();
    struct call *a = open_step("a");
    pass(1000);
    cr_assert_str_eq(payload_of(a), "a");
}

Test(turns, an_outcome_that_comes_before_replay_asks_for_it_keeps_its_turn)
{
    const char *bind = "'op':'bind','key':'k','concurrent':true";
    open_step("a");
    request_with(TOP, "", bind);
    reload();
    outcome(0, ERROR_NONE, NULL);
    deliver();
    struct call *a = open_step("a");
    end(newest_handle(a), 0, "a");
    assert_result(a, "open");
    assert_result(request_with(TOP, "", bind), "ok");
    settled(1);
    assert_result(a, "ok");
}

Test(turns, an_answer_without_a_turn_does_not_overtake_those_that_came_before_it)
{
    record_b_then_a();
    end(newest_handle(open_step("c")), 0, "c");
    end(newest_handle(open_step("d")), 0, "d");
    reload();
    struct call *a = open_step("a");
    assert_result(open_step("b"), "ok");
    struct call *in_order[] = {a, open_step("c"), open_step("d")};
    for (int i = 0; i < 3; i++) {
        assert_result(in_order[i], "open");
        settled(i + 1);
        assert_result(in_order[i], "ok");
    }
}

Test(turns, code_that_never_rests_does_not_hold_the_others)
{
    struct call *pair = request(TOP, PAIR);
    cr_assert_eq(pair->directive_count, 1);
    pass(500);
    cr_assert_eq(pair->directive_count, 2);
}

Test(turns, records_without_turns_are_answered_at_once)
{
    drive.options.ordered = false;
    reload();
    record_b_then_a();
    drive.options.ordered = true;
    reload();
    cr_assert_not(flow_ordered(drive.flow));
    assert_result(open_step("a"), "ok");
    assert_result(open_step("b"), "ok");
}

Test(turns, code_that_runs_alone_takes_none)
{
    cr_assert_null(json_object_get(step(TOP, "a", "")->reply.header, "ordered"));
    cr_assert_null(strstr(blob_data(drive.stored.instance.records[0].entry), "\"w\""));
}

Test(turns, a_second_open_operation_is_refused_again_when_the_first_is_long_over)
{
    struct call *first = request(TOP, "'op':'step','name':'a'");
    assert_result(step(TOP, "b", ""), "invalid");
    end(newest_handle(first), 0, NULL);
    reload();
    assert_result(step(TOP, "a", ""), "ok");
    struct call *second = step(TOP, "b", "");
    assert_result(second, "invalid");
    assert_mentions(text_in(&second->reply, "message"), "one thing at a time");
    assert_result(step(TOP, "b", ""), "ok");
}

#define ONCE "'op':'step','name':'%s','concurrent':true,'once':true"

Test(turns, a_once_step_that_is_renamed_among_overlapping_steps_does_not_run_again)
{
    end(newest_handle(request(TOP, ONCE, "pay")), 0, "");
    reload();
    cr_assert_eq(request(TOP, ONCE, "pay-out")->directive_count, 0);
    cr_assert(standing()->needs_force);
}

Test(turns, replay_does_not_wait_for_the_turns_of_a_finished_undo)
{
    for (int load = 0; load < 2; load++) {
        struct call *pair = request(TOP, PAIR);
        request(handle_of(pair, 0), "'op':'step','name':'slow'");
        struct call *scope = request(handle_of(pair, 1), "'op':'scope','name':'s'");
        int64_t inner = newest_handle(scope);
        step_with_undo(inner, "charge");
        end(inner, 1, NULL);
        if (load == 0)
            end(newest_handle(scope), 0, NULL);
        assert_result(scope, "failed");
        reload();
    }
}

/* The step's record is made when it ends, and so comes after that of the wait beside it. */
static struct call *wait_beside_a_step(int64_t handle)
{
    struct call *wait = request(handle, WAIT ",'concurrent':true");
    struct call *call = request(handle, "'op':'step','name':'a','concurrent':true");
    if (call->directive_count)
        end(newest_handle(call), 0, "");
    pass(1000);
    return wait;
}

Test(turns, a_retry_takes_back_the_interruption_of_a_wait_that_is_not_the_newest_record)
{
    struct call *pair = request(TOP, PAIR);
    struct call *wait = wait_beside_a_step(handle_of(pair, 0));
    failing_step(handle_of(pair, 1), "b", 3);
    end(handle_of(pair, 1), 3, NULL);
    pass(1000);
    assert_result(wait, "interrupted");
    end(handle_of(pair, 0), 125, NULL);
    finish(3);
    assert_status("failed");

    post(MAIL_REVIVE, NULL, NULL);
    reload();
    pair = request(TOP, PAIR);
    wait = wait_beside_a_step(handle_of(pair, 0));
    step(handle_of(pair, 1), "b", "");
    end(handle_of(pair, 1), 0, NULL);
    pass(1000);
    assert_result(wait, "open");
}

#define LOCKED "'op':'scope','name':'s','sync':['v']"

Test(turns, a_retried_scope_replays_in_its_turns_and_waits_for_its_variables_only_to_go_on)
{
    drive.options.suspend_on_error = true;
    reload();
    struct call *pair = request(TOP, PAIR);
    struct call *left = request(handle_of(pair, 0), LOCKED);
    request(handle_of(pair, 1), LOCKED);
    step_with_undo(newest_handle(left), "a");
    failing_step(newest_handle(left), "b", 3);
    end(newest_handle(left), 3, NULL);
    assert_status("suspended");

    post(MAIL_RETRY, NULL, NULL);
    reload();
    pair = request(TOP, PAIR);
    left = request(handle_of(pair, 0), LOCKED);
    struct call *right = request(handle_of(pair, 1), LOCKED);
    assert_result(step_with_undo(newest_handle(left), "a"), "ok");
    struct call *retried = request(newest_handle(left), "'op':'step','name':'b'");
    step(newest_handle(right), "c", "");
    cr_assert_eq(retried->directive_count, 0);
    end(newest_handle(right), 0, NULL);
    cr_assert_eq(retried->directive_count, 1);
}

Test(turns, a_read_that_waited_for_a_retried_scopes_variables_gets_its_value_from_the_store)
{
    drive.options.suspend_on_error = true;
    reload();
    struct call *pair = request(TOP, PAIR);
    struct call *left = request(handle_of(pair, 0), LOCKED);
    request(handle_of(pair, 1), LOCKED);
    step_with_undo(newest_handle(left), "a");
    assert_result(request(newest_handle(left), "'op':'get','name':'v'"), "not_found");
    end(newest_handle(left), 3, NULL);

    post(MAIL_RETRY, NULL, NULL);
    drive.options.spare_bytes = 1;
    reload();
    pair = request(TOP, PAIR);
    left = request(handle_of(pair, 0), LOCKED);
    struct call *right = request(handle_of(pair, 1), LOCKED);
    step_with_undo(newest_handle(left), "a");
    struct call *read = request(newest_handle(left), "'op':'get','name':'v'");
    request_with(newest_handle(right), "written", "'op':'set','name':'v'");
    assert_result(read, "open");
    end(newest_handle(right), 0, NULL);
    request(handle_of(pair, 1), WAIT);
    cr_assert_str_eq(payload_of(read), "written");
    cr_assert_gt(drive.fetches, 0);
}

Test(turns, an_outcome_that_comes_before_replay_has_asked_for_it_keeps_its_turn)
{
    const char *send = "'op':'send','instance':'other','name':'m'";
    request(handle_of(request(TOP, PAIR), 0), "%s", send);
    reload();
    outcome(0, ERROR_NONE, "");
    deliver();
    struct call *pair = request(TOP, PAIR);
    pass(500);
    struct call *right = step(handle_of(pair, 1), "s", "");
    assert_result(right, "open");
    assert_result(request(handle_of(pair, 0), "%s", send), "ok");
    request(handle_of(pair, 0), WAIT);
    assert_result(right, "ok");
}
