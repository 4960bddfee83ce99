/* Joins, trees of instances, and keys that are given up. */
#include "common/limits.h"
#include "common/right.h"
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(children, .init = fixture_setup, .fini = fixture_teardown);

/* Returns the one piece of mail that has come since the run last looked, or NULL. */
static const struct mail *new_mail(struct run *run)
{
    const struct store_signals *signals = &must(signals_op(run))->signals;
    cr_assert_leq(signals->mail_count, 1);
    run->signal = signals->signal;
    return signals->mail_count ? signals->mail : NULL;
}

static struct store_op *named_op(struct run *run, enum action_kind kind, const char *name)
{
    return action_list_op(run, &(struct action){kind, .name = strdup(name), .joiner = 7}, 1);
}

static const struct mail *act(struct run *run, enum action_kind kind, const char *name)
{
    must(named_op(run, kind, name));
    return new_mail(run);
}

static void start_child(struct run *parent, const char *id)
{
    must(action_list_op(parent, &(struct action){ACTION_START, start_of("job", id, "")}, 1));
    new_mail(parent);
}

Test(children, a_join_gets_the_result_before_or_after_the_end)
{
    struct run early = start_and_load("early", "w"), late = start_and_load("late", "w");
    struct run target = start_and_load("target", "w");
    cr_assert_null(act(&early, ACTION_JOIN, "target"));
    must(finish_op(&target, "result"));
    cr_assert_str_eq(blob_data(new_mail(&early)->data), "result");
    cr_assert_str_eq(blob_data(act(&late, ACTION_JOIN, "target")->data), "result");
}

Test(children, only_a_join_that_still_waits_hears_how_the_instance_ended)
{
    struct run stays = start_and_load("stays", "w"), leaves = start_and_load("leaves", "w");
    must(start_op("target", ""));
    act(&stays, ACTION_JOIN, "target");
    act(&leaves, ACTION_JOIN, "target");
    act(&leaves, ACTION_LEAVE, "target");
    must(command_op(COMMAND_TERMINATE, "target"));
    const struct mail *outcome = new_mail(&stays);
    cr_assert_eq(outcome->code, ERROR_FAILED);
    cr_assert_str_eq(outcome->sender, "terminated");
    cr_assert_null(new_mail(&leaves));
}

Test(children, a_join_needs_the_right_to_read)
{
    struct run run = start_and_load("a", "w");
    must(start_op("target", ""));
    struct store_op *save = named_op(&run, ACTION_JOIN, "target");
    save->permitted = json_pack("{si}", "job", 1 << RIGHT_START | 1 << RIGHT_SEND);
    must(save);
    cr_assert_eq(new_mail(&run)->code, ERROR_DENIED);
}

Test(children, joins_are_limited_but_those_of_a_finished_instance_do_not_count)
{
    struct run many = start_and_load("many", "w"), next = start_and_load("next", "w");
    must(start_op("target", ""));
    struct store_op *save = named_op(&many, ACTION_JOIN, "target");
    struct changes *changes = &save->save.changes;
    for (int i = 1; i < LIMIT_JOINS; i++) {
        struct action_list *list = APPEND(changes->action_lists, changes->action_list_count);
        list->record = 7 + i;
        *APPEND(list->actions, list->action_count) =
            (struct action){ACTION_JOIN, .name = strdup("target")};
    }
    must(save);
    cr_assert_eq(act(&next, ACTION_JOIN, "target")->code, ERROR_LIMIT);
    must(finish_op(&many, ""));
    cr_assert_null(act(&next, ACTION_JOIN, "target"));
}

Test(children, one_commit_makes_only_so_many_copies_of_a_result)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    struct run target = start_and_load("target", "w");
    act(&a, ACTION_JOIN, "target");
    act(&b, ACTION_JOIN, "target");
    char *result = memory_zeroed(LIMIT_PAYLOAD_BYTES + 1);
    must(finish_op(&target, memset(result, 'x', LIMIT_PAYLOAD_BYTES)));
    free(result);
    enum error_code first = new_mail(&a)->code, second = new_mail(&b)->code;
    cr_assert(first == ERROR_NONE ? second == ERROR_UNAVAILABLE
                                  : first == ERROR_UNAVAILABLE && second == ERROR_NONE);
}

Test(children, a_tree_is_terminated_until_a_search_finds_nothing)
{
    struct run root = start_and_load("root", "w");
    start_child(&root, "child");
    struct run child = load("w");
    start_child(&child, "grandchild");
    must(finish_op(&child, ""));
    must(start_op("stranger", ""));
    assert_field("root", "children", "[\"child\"]");
    for (int i = 0; i < 2; i++) {
        struct store_op *op = command_op(COMMAND_TERMINATE, "root");
        op->control.tree = true;
        cr_assert_eq(must(op)->control.more, i == 0);
    }
    assert_status("root", "terminated");
    assert_status("child", "completed");
    assert_status("grandchild", "terminated");
    assert_status("stranger", "executing");
}

Test(children, a_key_that_is_given_up_is_free_and_its_unread_messages_are_warned_of)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    act(&a, ACTION_BIND, "k");
    struct store_op *send = send_op(NULL, "go", "");
    send->send.send.type = strdup("job");
    send->send.send.key = strdup("k");
    must(send);
    new_mail(&a);
    cr_assert_eq(act(&b, ACTION_UNBIND, "k")->code, ERROR_NOT_FOUND);
    cr_assert_eq(act(&a, ACTION_UNBIND, "k")->code, ERROR_NONE);
    cr_assert_eq(act(&b, ACTION_BIND, "k")->code, ERROR_NONE);
    assert_field("a", "unread", "1");
    must(finish_op(&a, ""));
    cr_assert(strstr(field("a", "warnings"), "sent by key"));
    assert_field("b", "keys", "[\"k\"]");
}
