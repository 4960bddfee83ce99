#include "common/memory.h"
#include "tests/unit/flow/drive.h"

TestSuite(questions, .init = drive_start, .fini = drive_stop);

#define RECEIVE "'op':'receive','name':'q'"
#define REPLY "'op':'reply'"
#define ASK "'op':'ask','instance':'other','name':'q'"

static int64_t put_question(void)
{
    stored_post(&drive.stored, (struct mail){.name = memory_string("q"),
                                             .sender = memory_string("someone"),
                                             .sent = drive.now,
                                             .record = MAIL_ASKED});
    deliver();
    return drive.stored.last_item;
}

static const struct action *last_action(void)
{
    const struct action_list *list = &drive.action_lists[drive.action_list_count - 1];
    return &list->actions[list->action_count - 1];
}

Test(questions, replies_go_to_the_newest_unanswered_question_and_replay_sends_none_again)
{
    int64_t first = put_question(), second = put_question();
    send_message("q", "plain");
    for (size_t run = 0; run < 2; run++) {
        for (int i = 0; i < 3; i++)
            request(TOP, RECEIVE);
        assert_result(request(TOP, REPLY), "ok");
        cr_assert_eq(last_action()->reply.number, second);
        cr_assert_eq(drive.action_list_count, 1);
        if (run == 0)
            crash();
    }
    assert_result(request(TOP, REPLY ",'question':2"), "conflict");
    assert_result(request(TOP, REPLY ",'question':3"), "conflict");
    assert_result(request(TOP, REPLY ",'reject':true"), "ok");
    cr_assert(last_action()->reply.number == first && last_action()->reply.rejects);
    assert_result(request(TOP, REPLY), "conflict");
}

Test(questions, an_atomic_scope_holds_its_reply_back_over_a_crash)
{
    put_question();
    int64_t scope = 0;
    for (int run = 0; run < 2; run++) {
        crash();
        request(TOP, RECEIVE);
        scope = handle_of(request(TOP, "'op':'scope','name':'s','atomic':true"), 0);
        request_with(scope, "1", "'op':'set','name':'v'");
        assert_result(request_with(scope, run ? "changed" : "first", REPLY), "ok");
        assert_result(request(scope, REPLY), "conflict");
    }
    cr_assert_eq(drive.action_list_count, 0);
    end(scope, 0, "");
    cr_assert_eq(drive.action_lists[0].action_count, 2);
    cr_assert_str_eq(blob_data(last_action()->reply.data), "first");
}

Test(questions, a_lost_race_gives_back_only_the_question_that_it_has_not_answered)
{
    int64_t open = put_question();
    put_question();
    struct call *race = request(TOP, "'op':'parallel','name':'p','count':2,'any':true");
    request(handle_of(race, 0), RECEIVE);
    request(handle_of(race, 0), RECEIVE);
    request(handle_of(race, 0), REPLY);
    assert_result(request(handle_of(race, 1), REPLY), "conflict");
    end(handle_of(race, 1), 0, "");
    end(handle_of(race, 0), 125, "");
    request(TOP, RECEIVE);
    assert_result(request(TOP, REPLY), "ok");
    cr_assert_eq(last_action()->reply.number, open);
    assert_result(request(TOP, RECEIVE ",'timeout':0"), "timeout");
}

Test(questions, a_retried_ask_keeps_its_key_unless_it_was_rejected)
{
    request(TOP, ASK ",'timeout':5");
    assert_status("idle");
    const char *key = last_action()->send.dedupe;
    pass(5);
    finish(124);
    post(MAIL_REVIVE, NULL, NULL);
    reload();
    struct call *again = request(TOP, ASK);
    cr_assert_str_eq(last_action()->send.dedupe, key);
    outcome(drive.action_list_count - 1, ERROR_FAILED, "no");
    deliver();
    assert_result(again, "failed");
    cr_assert_str_eq(payload_of(again), "no");
    finish(1);
    post(MAIL_REVIVE, NULL, NULL);
    reload();
    request(TOP, ASK);
    cr_assert_str_neq(last_action()->send.dedupe, key);
}
