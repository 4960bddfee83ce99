#include "tests/unit/flow/drive.h"

TestSuite(actions, .init = drive_start, .fini = drive_stop);

#define START "'op':'start','type':'ship'"
#define CALL "'op':'call','type':'ship'"
#define ATOMIC "'op':'scope','name':'s','atomic':true"

Test(actions, a_start_is_made_once_although_the_run_is_lost_before_its_answer)
{
    assert_result(request(TOP, START), "open");
    assert_status("executing");
    outcome(0, ERROR_NONE, NULL);
    crash();
    cr_assert_str_eq(text_in(&request(TOP, START)->reply, "instance"),
                     drive.action_lists[0].actions[0].start.id);
    cr_assert_eq(drive.action_list_count, 1);

    request(TOP, START);
    cr_assert_str_neq(drive.action_lists[1].actions[0].start.id,
                      drive.action_lists[0].actions[0].start.id);
}

Test(actions, a_refusal_is_recorded_and_names_the_operation)
{
    struct call *bind = request(TOP, "'op':'bind','key':'order-7'");
    outcome(0, ERROR_CONFLICT, "it is taken");
    deliver();
    cr_assert_str_eq(text_in(&bind->reply, "message"), "bind \"order-7\": it is taken");
    reload();
    assert_result(request(TOP, "'op':'bind','key':'order-7'"), "conflict");
}

Test(actions, a_call_is_idle_until_its_child_ends)
{
    request_with(TOP, "parcel", CALL);
    assert_status("idle");
    cr_assert_eq(drive.action_lists[0].actions[0].kind, ACTION_CALL);
    cr_assert_str_eq(blob_data(drive.action_lists[0].actions[0].start.input), "parcel");
    outcome(0, ERROR_NONE, "shipped");
    reload();
    cr_assert_str_eq(payload_of(request(TOP, CALL)), "shipped");

    struct call *second = request(TOP, CALL);
    outcome(1, ERROR_FAILED, "no lorry");
    deliver();
    assert_result(second, "failed");
    cr_assert_eq(number_in(&second->reply, "status"), 1);
}

Test(actions, a_cancel_reaches_the_child)
{
    struct call *call = request(TOP, CALL);
    cancel();
    assert_result(call, "interrupted");
    cr_assert_eq(drive.action_lists[1].actions[0].kind, ACTION_CANCEL);
    cr_assert_str_eq(drive.action_lists[1].actions[0].name,
                     drive.action_lists[0].actions[0].start.id);
    outcome(0, ERROR_FAILED, "cancelled");
    deliver();
    cr_assert_eq(drive.stored.instance.mail_count, 0);
}

static void end_child(size_t index, const char *status, const char *message)
{
    const struct action_list *list = &drive.action_lists[index];
    stored_post(&drive.stored, (struct mail){.kind = MAIL_OUTCOME,
                                             .record = list->record,
                                             .code = ERROR_FAILED,
                                             .sent = drive.now,
                                             .name = strdup(list->actions[0].start.id),
                                             .sender = strdup(status),
                                             .data = blob_copy(message, strlen(message))});
}

Test(actions, a_failed_child_is_followed_by_a_delayed_one_but_a_cancelled_child_is_not)
{
    const char *fields = CALL ",'instance':'kid','retries':5,'backoff':60000";
    request_with(TOP, "parcel", fields);
    end_child(0, "failed", "no lorry");
    reload();
    reload();
    struct call *call = request_with(TOP, "parcel", fields);
    const struct start *second = &drive.action_lists[1].actions[0].start;
    cr_assert_str_eq(second->id, "kid.try2");
    cr_assert_str_eq(blob_data(second->input), "parcel");
    cr_assert_geq(second->not_before, drive.now + 30000);
    end_child(0, "failed", "an operator retried the first, and it failed again");
    end_child(1, "cancelled", "instance \"kid.try2\" was cancelled: not: needed");
    deliver();
    const json_t *cause = json_object_get(call->reply.header, "cause");
    cr_assert_str_eq(json_string_value(json_object_get(cause, "status")), "cancelled");
    cr_assert_str_eq(json_string_value(json_object_get(cause, "reason")), "not: needed");
    cr_assert_eq(drive.action_list_count, 2);
}

Test(actions, a_join_asks_again_for_a_result_that_was_not_copied)
{
    struct call *join = request(TOP, "'op':'join','instance':'other'");
    outcome(0, ERROR_UNAVAILABLE, NULL);
    deliver();
    assert_status("idle");
    cr_assert_eq(drive.action_lists[1].actions[0].kind, ACTION_JOIN);
    outcome(1, ERROR_NONE, "large");
    deliver();
    cr_assert_str_eq(payload_of(join), "large");
}

static struct call *fill_atomic_scope(const char *value)
{
    struct call *scope = request(TOP, ATOMIC);
    request_with(newest_handle(scope), value, "'op':'set','name':'x'");
    request_with(newest_handle(scope), value, "'op':'send','instance':'other','name':'m'");
    return scope;
}

Test(actions, an_atomic_scopes_pending_writes_outlive_a_crash_and_commit_together)
{
    fill_atomic_scope("first");
    cr_assert_null(stored_get(&drive.stored, "x"));
    crash();
    struct call *scope = fill_atomic_scope("second");
    cr_assert_eq(drive.action_list_count, 0);
    end(newest_handle(scope), 0, NULL);

    const struct action_list *list = &drive.action_lists[0];
    cr_assert_eq(list->action_count, 2);
    cr_assert_str_eq(blob_data(list->actions[0].variable.value), "first");
    cr_assert_str_eq(blob_data(list->actions[1].send.data), "first");
    cr_assert_str_eq(list->actions[1].send.sender, "job");
    outcome(0, ERROR_NONE, NULL);
    deliver();
    assert_result(scope, "ok");
    cr_assert_str_eq(payload_of(request(TOP, "'op':'get','name':'x'")), "first");
}

Test(actions, an_atomic_scope_whose_send_is_refused_writes_nothing)
{
    struct call *scope = fill_atomic_scope("value");
    end(newest_handle(scope), 0, NULL);
    outcome(0, ERROR_NOT_FOUND, "no such instance");
    deliver();
    assert_result(scope, "not_found");
    assert_result(request(TOP, "'op':'get','name':'x'"), "not_found");
}

Test(actions, a_replayed_get_gives_the_value_that_it_read_and_an_empty_value_is_set)
{
    request(TOP, "'op':'set','name':'x'");
    request(TOP, "'op':'get','name':'x'");
    request_with(TOP, "later", "'op':'set','name':'x'");
    reload();
    request(TOP, "'op':'set','name':'x'");
    struct call *get = request(TOP, "'op':'get','name':'x'");
    assert_result(get, "ok");
    cr_assert_str_eq(payload_of(get), "");
    cr_assert_str_eq(stored_get(&drive.stored, "x"), "later");
}

Test(actions, continue_starts_over_with_the_input_that_it_is_given_or_keeps)
{
    assert_result(request_with(TOP, "next", "'op':'continue'"), "open");
    cr_assert(flow_over(drive.flow) && standing()->starts_over);
    cr_assert_str_eq(blob_data(standing()->input), "next");
    reload();
    request(TOP, "'op':'continue','keep_input':true");
    cr_assert_str_eq(blob_data(standing()->input), "input");
}

Test(actions, a_start_and_a_call_carry_their_priority)
{
    assert_result(request(TOP, START ",'priority':1000001"), "invalid");
    request(TOP, START ",'priority':-3,'concurrent':true");
    request(TOP, CALL ",'priority':4,'concurrent':true");
    cr_assert_eq(drive.action_lists[0].actions[0].start.priority, -3);
    cr_assert_eq(drive.action_lists[1].actions[0].start.priority, 4);
}

Test(actions, dir_pins_once_without_a_record_even_in_a_step)
{
    int64_t try = newest_handle(request(TOP, "'op':'step','name':'a'"));
    cr_assert_str_eq(text_in(&request(try, "'op':'dir'")->reply, "folder"), "first");
    cr_assert_str_eq(text_in(&request(TOP, "'op':'dir'")->reply, "folder"), "first");
    cr_assert(drive.action_list_count == 1 && drive.writes == 0);
    cr_assert_eq(drive.action_lists[0].actions[0].kind, ACTION_PIN);
    cr_assert_str_eq(drive.action_lists[0].actions[0].name, "first");
}

Test(actions, dir_gives_the_folder_of_an_earlier_incarnation)
{
    drive.stored.instance.folder = strdup("earlier");
    reload();
    cr_assert_str_eq(text_in(&request(TOP, "'op':'dir'")->reply, "folder"), "earlier");
    cr_assert_eq(drive.action_list_count, 0);
}

Test(actions, a_cancel_now_that_follows_a_plain_cancel_reaches_the_child_again)
{
    request(TOP, "'op':'call','type':'kid','instance':'child'");
    cancel();
    cr_assert_eq(drive.action_list_count, 2);
    cancel_now();
    cr_assert_eq(drive.action_list_count, 3);
    cr_assert_eq(drive.action_lists[2].actions[0].kind, ACTION_CANCEL);
    cr_assert_str_eq(drive.action_lists[2].actions[0].name, "child");
}
