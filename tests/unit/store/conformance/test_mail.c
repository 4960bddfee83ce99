/* Messages, keys, and what a run does to other instances. */
#include "common/limits.h"
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(mail, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *keyed_op(const char *dedupe, const char *or_start)
{
    struct store_op *op = send_op(NULL, "go", "");
    struct send *send = &op->send.send;
    send->type = memory_string("job");
    send->key = memory_string("k");
    send->dedupe = memory_string(dedupe);
    if (or_start) {
        send->or_start = memory_zeroed(sizeof *send->or_start);
        *send->or_start = start_of("job", or_start, "");
    }
    return op;
}

/* The one piece of mail that has come since the run last looked. */
static const struct mail *new_mail(struct run *run)
{
    const struct store_signals *signals = &must(signals_op(run))->signals;
    cr_assert_eq(signals->mail_count, 1);
    run->signal = signals->signal;
    return signals->mail;
}

static const struct mail *act(struct run *run, struct action action)
{
    must(action_list_op(run, &action, 1));
    return new_mail(run);
}

static struct run call_child(struct run *parent)
{
    must(action_list_op(parent, &(struct action){ACTION_CALL, start_of("job", "child", "")}, 1));
    cr_assert_eq(must(signals_op(parent))->signals.mail_count, 0);
    return load("w");
}

Test(mail, only_a_message_that_it_waits_for_wakes_an_instance)
{
    struct run run = start_and_load("a", "w");
    must(wait_op(&run, "go", EPOCH + DAY));
    must(send_op("a", "g", "1"));
    cr_assert_eq(runnable(), 0);
    cr_assert_leq(must(send_op("a", "go", "2"))->notices[0].due, EPOCH);
    const struct instance *loaded = load("w").instance;
    cr_assert_eq(loaded->mail_count, 2);
    cr_assert_str_eq(loaded->mail[0].name, "g");
}

Test(mail, a_message_that_comes_as_the_instance_unloads_is_not_slept_through)
{
    struct run run = start_and_load("a", "w");
    must(send_op("a", "other", ""));
    must(wait_op(&run, "go", EPOCH));
    assert_status("a", "idle");
    run = load("w");
    must(send_op("a", "go", ""));
    must(wait_op(&run, "go", EPOCH + DAY));
    cr_assert_eq(runnable(), 1);
}

Test(mail, a_message_for_a_loaded_instance_outlives_its_owner)
{
    struct run run = start_and_load("a", "w");
    struct store_op *save = wait_op(&run, "go", NEVER);
    save->save.release = RELEASE_NONE;
    must(save);
    cr_assert(must(send_op("a", "go", ""))->notices[0].locked);
    cr_assert_gt(detect()->held[0].signal, run.signal);
    must(drop_op("w"));
    cr_assert_eq(runnable(), 1);
}

Test(mail, a_message_that_is_put_back_keeps_its_place)
{
    struct run run = start_and_load("a", "w");
    must(send_op("a", "go", "first"));
    const struct mail *first = new_mail(&run);
    must(send_op("a", "go", "second"));
    struct store_op *save = step_op(&run, 1, "");
    *APPEND(save->save.changes.consumed, save->save.changes.consumed_count) = first->number;
    must(save);
    assert_field("a", "unread", "1");
    save = save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    *APPEND(save->save.changes.restored, save->save.changes.restored_count) = mail_copy(first);
    must(save);
    assert_field("a", "unread", "2");
    cr_assert_str_eq(blob_data(load("w").instance->mail[0].data), "first");
}

Test(mail, after_the_end_a_send_is_refused_but_a_duplicate_succeeds)
{
    cr_assert_eq(outcome(send_op("a", "go", "")), ERROR_NOT_FOUND);
    struct run run = start_and_load("a", "w");
    for (int i = 0; i < 3; i++) {
        struct store_op *op = send_op("a", "go", "");
        op->send.send.dedupe = memory_string("d");
        cr_assert_eq(must(op)->send.duplicate, i > 0);
        if (i == 1)
            must(finish_op(&run, ""));
    }
    cr_assert_eq(outcome(send_op("a", "go", "")), ERROR_CONFLICT);
    assert_field("a", "unread", "1");
}

Test(mail, a_full_inbox_refuses_more)
{
    must(start_op("a", ""));
    for (int i = 0; i < LIMIT_INBOX_MESSAGES; i++)
        submit(send_op("a", "go", ""));
    cr_assert_eq(outcome(send_op("a", "go", "")), ERROR_LIMIT);
    assert_field("a", "unread", "100000");
}

Test(mail, a_keyed_send_starts_one_instance_and_another_after_its_end)
{
    cr_assert_eq(outcome(keyed_op(NULL, NULL)), ERROR_NOT_FOUND);
    cr_assert(must(keyed_op("d", "first"))->send.started);
    cr_assert_str_eq(must(keyed_op(NULL, "unused"))->send.id, "first");
    assert_field("first", "keys", "[\"k\"]");
    struct run run = load("w");
    must(finish_op(&run, ""));

    const struct store_send *repeat = &must(keyed_op("d", "unused"))->send;
    cr_assert(repeat->duplicate && !repeat->started);
    cr_assert_str_eq(repeat->id, "first");
    cr_assert_str_eq(must(keyed_op("e", "second"))->send.id, "second");
    cr_assert_eq(outcome(show_op("unused")), ERROR_NOT_FOUND);
}

Test(mail, a_key_has_one_unfinished_holder)
{
    struct run a = start_and_load("a", "w");
    struct run b = start_and_load("b", "w");
    for (int i = 0; i < 2; i++)
        cr_assert_eq(act(&a, (struct action){ACTION_BIND, .name = strdup("k")})->code, ERROR_NONE);
    cr_assert_eq(act(&b, (struct action){ACTION_BIND, .name = strdup("k")})->code, ERROR_CONFLICT);
    must(command_op(COMMAND_TERMINATE, "a"));
    cr_assert_eq(act(&b, (struct action){ACTION_BIND, .name = strdup("k")})->code, ERROR_NONE);
}

Test(mail, an_action_list_with_a_refused_action_does_nothing_but_answer)
{
    struct run run = start_and_load("a", "w");
    struct action actions[] = {
        {ACTION_SET, .variable = {strdup("v"), bytes("1")}},
        {ACTION_START, .start = start_of("job", "b", "")},
        {ACTION_SEND, .send = send_of("a", "self", "")},
        {ACTION_SEND, .send = send_of("nobody", "go", "")},
    };
    const struct store_op *save = must(action_list_op(&run, actions, COUNT_OF(actions)));
    for (size_t i = 0; i < save->notice_count; i++)
        cr_assert_str_eq(save->notices[i].id, "a");
    const struct mail *answer = new_mail(&run);
    cr_assert(answer->kind == MAIL_OUTCOME && answer->record == 7);
    cr_assert_eq(answer->code, ERROR_NOT_FOUND);
    cr_assert_eq(outcome(show_op("b")), ERROR_NOT_FOUND);
    assert_field("a", "variables", "[]");
    assert_field("a", "unread", "0");
}

Test(mail, an_action_list_may_reach_its_own_instance)
{
    struct run run = start_and_load("a", "w");
    struct action actions[] = {
        {ACTION_SEND, .send = send_of("a", "self", "")},
        {ACTION_START, .start = start_of("job", "b", "")},
    };
    struct store_op *save = action_list_op(&run, actions, COUNT_OF(actions));
    save->save.standing.status = INSTANCE_IDLE;
    must(save);
    const struct store_signals *signals = &must(signals_op(&run))->signals;
    cr_assert_eq(signals->mail_count, 2);
    cr_assert_str_eq(signals->mail[1].name, "b");
    assert_status("a", "executing");
    assert_field("a", "unread", "1");
}

Test(mail, labels_past_the_limit_are_refused_but_one_may_be_changed)
{
    struct run run = start_and_load("a", "w");
    for (int i = 0; i <= LIMIT_LABELS; i++) {
        struct action label = {ACTION_LABEL, .variable = {memory_format("l%d", i), bytes("x")}};
        cr_assert_eq(act(&run, label)->code, i < LIMIT_LABELS ? ERROR_NONE : ERROR_LIMIT);
    }
    act(&run, (struct action){ACTION_LABEL, .variable = {strdup("l0"), NULL}});
    cr_assert(strstr(field("a", "labels"), "\"l0\":\"\""));
}

Test(mail, a_childs_result_wakes_its_parent)
{
    struct run parent = start_and_load("parent", "w");
    struct run child = call_child(&parent);
    must(wait_op(&parent, NULL, NEVER));
    assert_field("child", "parent", "parent");
    must(finish_op(&child, "result"));
    const struct mail *answer = load("w").instance->mail;
    cr_assert(answer->record == 7 && answer->code == ERROR_NONE);
    cr_assert_str_eq(blob_data(answer->data), "result");
}

Test(mail, a_terminated_child_fails_the_call)
{
    struct run parent = start_and_load("parent", "w");
    call_child(&parent);
    must(command_op(COMMAND_TERMINATE, "child"));
    cr_assert_eq(new_mail(&parent)->code, ERROR_FAILED);
}

Test(mail, a_parent_that_started_over_hears_nothing_from_its_old_child)
{
    struct run parent = start_and_load("parent", "w");
    struct run child = call_child(&parent);
    struct store_op *save = save_op(&parent, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    save->save.standing.starts_over = true;
    must(save);
    must(finish_op(&child, ""));
    cr_assert_eq(load("w").instance->mail_count, 0);
}

Test(mail, a_run_cancels_only_its_own_child)
{
    struct run parent = start_and_load("parent", "w");
    call_child(&parent);
    must(start_op("stranger", ""));
    struct action call = {ACTION_CALL, start_of("job", "stranger", "")};
    cr_assert_eq(act(&parent, call)->code, ERROR_CONFLICT);
    act(&parent, (struct action){ACTION_CANCEL, .name = strdup("stranger")});
    act(&parent, (struct action){ACTION_CANCEL, .name = strdup("child")});
    assert_field("stranger", "pending", "null");
    assert_field("child", "pending", "cancel");
}
