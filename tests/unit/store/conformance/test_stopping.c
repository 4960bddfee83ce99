/* Cancelling at once, deadlines, and what a child takes from its parent. */
#include "tests/unit/store/fixture.h"

TestSuite(stopping, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *timed_start_op(const char *id, int64_t timeout)
{
    struct store_op *op = start_op(id, "");
    op->start.start.timeout = timeout;
    return op;
}

static struct run load_with_timeout(int64_t timeout)
{
    submit(owner_op("w", "job"));
    struct store_op *claim = claim_op("w", 1);
    claim->claim.timeout = timeout;
    return run_of(must(claim), 0);
}

static void call_child(struct run *parent, const char *id)
{
    must(
        action_list_op(parent, &(struct action){ACTION_CALL, .start = start_of("job", id, "")}, 1));
}

static bool child_is_cancelled_now(struct run *parent, const char *id)
{
    call_child(parent, id);
    must(action_list_op(parent, &(struct action){ACTION_CANCEL, .name = memory_string(id)}, 1));
    struct run child = load("w");
    cr_assert(child.instance->cancelled);
    return child.instance->cancelled_now;
}

Test(stopping, a_cancel_now_may_follow_a_plain_one_and_lasts_across_loads)
{
    struct run run = start_and_load("a", "w");
    must(command_op(COMMAND_CANCEL, "a"));
    const struct store_signals *plain = &must(signals_op(&run))->signals;
    cr_assert(plain->cancel && !plain->cancel_now);
    must(command_op(COMMAND_CANCEL_NOW, "a"));
    const struct store_signals *now = &must(signals_op(&run))->signals;
    cr_assert(now->cancel && now->cancel_now && now->signal > plain->signal);
    must(command_op(COMMAND_CANCEL, "a"));
    must(drop_op("w"));
    cr_assert(load("v").instance->cancelled_now);
}

Test(stopping, a_child_is_cancelled_now_if_its_parent_was_or_is_past_its_deadline)
{
    struct run parent = start_and_load("parent", "w");
    cr_assert_not(child_is_cancelled_now(&parent, "a"));
    must(command_op(COMMAND_CANCEL_NOW, "parent"));
    cr_assert(child_is_cancelled_now(&parent, "b"));

    must(timed_start_op("timed", 1000));
    parent = load("w");
    cr_assert_not(child_is_cancelled_now(&parent, "c"));
    pass(1000);
    cr_assert(child_is_cancelled_now(&parent, "d"));
}

Test(stopping, a_deadline_runs_from_the_first_load_spans_continue_and_starts_anew_at_retry)
{
    must(timed_start_op("a", 5000));
    cr_assert_not(must(timed_start_op("a", 9000))->start.created);
    assert_field("a", "deadline", "null");
    pass(1000);
    struct run run = load_with_timeout(DAY);
    cr_assert_eq(run.instance->deadline, EPOCH + 6000);
    assert_field("a", "deadline", "2027-01-15T08:00:06.000Z");

    struct store_op *again = save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    again->save.standing.starts_over = true;
    must(again);
    pass(9000);
    run = load_with_timeout(DAY);
    cr_assert_eq(run.instance->deadline, EPOCH + 6000);

    must(save_op(&run, INSTANCE_FAILED, RELEASE_UNLOAD));
    must(command_op(COMMAND_RETRY, "a"));
    assert_field("a", "deadline", "null");
    cr_assert_eq(load_with_timeout(DAY).instance->deadline, EPOCH + 15000);
}

Test(stopping, the_timeout_of_a_service_applies_only_to_instances_that_have_not_begun)
{
    struct run run = start_and_load("begun", "w");
    must(save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD));
    cr_assert_eq(load_with_timeout(DAY).instance->deadline, 0);
    must(start_op("new", ""));
    cr_assert_eq(load_with_timeout(DAY).instance->deadline, EPOCH + DAY);
}

Test(stopping, a_child_was_started_by_whoever_started_its_parent)
{
    struct store_op *start = start_op("parent", "");
    start->start.start.starter_kind = memory_string("user");
    start->start.start.starter_name = memory_string("ann");
    must(start);
    struct run parent = load("w");
    call_child(&parent, "child");
    must(start_op("stranger", ""));
    assert_field("child", "started_by", "{\"kind\":\"user\",\"name\":\"ann\"}");
    assert_field("stranger", "started_by", "null");
}
