#include "tests/unit/flow/drive.h"

TestSuite(branches, .init = drive_start, .fini = drive_stop);

#define RACE PAIR ",'any':true"

Test(branches, replayed_in_another_order_each_gets_its_own_results)
{
    struct call *pair = request(TOP, PAIR);
    step(handle_of(pair, 0), "s", "left 1");
    step(handle_of(pair, 1), "s", "right 1");
    step(handle_of(pair, 0), "s", "left 2");
    step(handle_of(pair, 1), "s", "right 2");
    reload();
    pair = request(TOP, PAIR);
    cr_assert_str_eq(payload_of(step(handle_of(pair, 1), "s", "")), "right 1");
    cr_assert_str_eq(payload_of(step(handle_of(pair, 1), "s", "")), "right 2");
    cr_assert_str_eq(payload_of(step(handle_of(pair, 0), "s", "")), "left 1");
    cr_assert_str_eq(payload_of(step(handle_of(pair, 0), "s", "")), "left 2");
}

Test(branches, the_second_still_wins_after_a_reload_which_writes_nothing)
{
    struct call *race = request(TOP, RACE);
    end(handle_of(race, 1), 0, NULL);
    end(handle_of(race, 0), 0, NULL);
    size_t writes = drive.writes;
    reload();
    race = request(TOP, RACE);
    end(handle_of(race, 0), 0, NULL);
    end(handle_of(race, 1), 0, NULL);
    cr_assert_eq(number_in(&race->reply, "winner"), 1);
    cr_assert_eq(drive.writes, writes);
}

Test(branches, a_race_fails_only_when_all_have_and_reports_the_first)
{
    struct call *race = request(TOP, RACE);
    end(handle_of(race, 1), 7, NULL);
    assert_result(step(handle_of(race, 0), "goes on", ""), "ok");
    end(handle_of(race, 0), 8, NULL);
    cr_assert_eq(number_in(&race->reply, "status"), 7);
}

Test(branches, a_loser_is_undone_and_its_messages_go_back_to_the_front)
{
    send_message("m", "first");
    send_message("m", "second");
    struct call *race = request(TOP, RACE);
    request(handle_of(race, 0), "'op':'receive','name':'m'");
    step_with_undo(handle_of(race, 0), "loser");
    step_with_undo(handle_of(race, 1), "winner");
    end(handle_of(race, 1), 0, NULL);
    end(handle_of(race, 0), 125, NULL);
    cr_assert_str_eq(undo_of(race), "loser");
    end(newest_handle(race), 0, NULL);
    assert_result(race, "ok");
    cr_assert_eq(drive.stored.instance.mail_count, 2);
    cr_assert_str_eq(payload_of(request(TOP, "'op':'receive','name':'m'")), "first");
    cr_assert_str_eq(undo_of(finish(1)), "winner");
}

Test(branches, after_a_failure_no_queued_branch_starts)
{
    struct call *all = request(TOP, "'op':'parallel','name':'p','count':5,'limit':2");
    cr_assert_eq(all->directive_count, 2);
    end(handle_of(all, 0), 0, NULL);
    end(handle_of(all, 2), 4, NULL);
    end(handle_of(all, 1), 0, NULL);
    assert_result(all, "failed");
    cr_assert_eq(all->directive_count, 3);
}

Test(branches, the_list_of_each_is_recorded)
{
    request_with(TOP, "a b\n\nlast", "'op':'parallel','name':'p','each':true");
    reload();
    struct call *each = request(TOP, "'op':'parallel','name':'p','each':true,'unreadable':'gone'");
    cr_assert_eq(each->directive_count, 3);
    cr_assert_str_eq(blob_data(each->directives[0].payload), "a b");
    cr_assert_str_eq(blob_data(each->directives[1].payload), "");
    cr_assert_str_eq(blob_data(each->directives[2].payload), "last");
}

Test(branches, a_list_that_could_not_be_read_fails_again_on_replay)
{
    assert_result(request(TOP, "'op':'parallel','name':'p','each':true,'unreadable':'no'"),
                  "invalid");
    reload();
    assert_result(request_with(TOP, "a\n", "'op':'parallel','name':'p','each':true"), "invalid");
}

Test(branches, an_empty_list_succeeds)
{
    assert_result(request(TOP, "'op':'parallel','name':'p','each':true"), "ok");
}

Test(branches, the_reason_names_the_operation_that_failed_first)
{
    struct call *scope = request(TOP, "'op':'scope','name':'order'");
    struct call *pair = request(newest_handle(scope), PAIR);
    struct call *second = request(handle_of(pair, 0), "'op':'step','name':'reserve'");
    failing_step(handle_of(pair, 1), "charge", 9);
    end(handle_of(pair, 1), 9, NULL);
    end(newest_handle(second), 4, NULL);
    end(handle_of(pair, 0), 125, NULL);
    end(newest_handle(scope), 9, NULL);
    finish(9);
    assert_status("failed");
    cr_assert_str_eq(standing()->reason,
                     "step \"charge\" in order/p/1 failed with status 9: it broke");
}

Test(branches, ten_thousand_run_sixteen_at_a_time_with_three_writes_each)
{
    struct call *all = request(TOP, "'op':'parallel','name':'p','count':10000,'limit':16");
    for (size_t i = 0; i < 10000; i++) {
        if (all->directive_count > i + 16)
            cr_assert_fail("more than 16 branches are running");
        step(handle_of(all, i), "s", "");
        end(handle_of(all, i), 0, NULL);
    }
    assert_result(all, "ok");
    cr_assert_eq(drive.writes, 3 * 10000 + 2);
}

Test(branches, history_shows_an_operation_with_its_place_in_the_tree)
{
    failing_step(handle_of(request(TOP, PAIR), 1), "s", 5);
    json_t *found = flow_describe(&drive.stored.instance.records[3], NULL);
    char *text = json_dumps(found, JSON_COMPACT);
    cr_assert_str_eq(
        text, "{\"number\":4,\"kind\":\"step\",\"name\":\"s\",\"path\":[\"p\",\"1\"],"
              "\"parent\":3,\"state\":\"failed\","
              "\"began\":\"1970-01-01T00:16:40.000Z\","
              "\"ended\":\"1970-01-01T00:16:40.000Z\",\"status\":5,"
              "\"message\":\"it broke\",\"tries\":1,\"until\":null,"
              "\"key\":null,\"arguments\":null,\"errors\":[{\"attempt\":1,"
              "\"at\":\"1970-01-01T00:16:40.000Z\",\"status\":5,\"message\":\"it broke\"}]}");
    free(text);
    json_decref(found);
}

Test(branches, ten_thousand_take_turns_at_one_variable_in_the_order_in_which_they_asked)
{
    static struct call *scopes[10000];
    struct call *all = request(TOP, "'op':'parallel','name':'p','count':10000");
    for (size_t i = 0; i < 10000; i++)
        scopes[i] = request(handle_of(all, i), "'op':'scope','name':'s','sync':['x']");
    for (size_t i = 0; i < 10000; i++) {
        if (i + 1 < 10000 && scopes[i + 1]->directive_count > 0)
            cr_assert_fail("two scopes hold the variable");
        request(newest_handle(scopes[i]), "'op':'set','name':'x'");
        end(newest_handle(scopes[i]), 0, NULL);
        end(handle_of(all, i), 0, NULL);
    }
    assert_result(all, "ok");
}
