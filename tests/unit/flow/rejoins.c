#include "common/memory.h"
#include "tests/unit/flow/drive.h"

TestSuite(rejoins, .init = drive_start, .fini = drive_stop);

#define PLAIN "'op':'step','name':'a'"
#define ONCE PLAIN ",'once':true"
#define RETRIED PLAIN ",'retries':2,'backoff':1000"
#define TOLD PLAIN ",'notify':true"

Test(rejoins, a_handed_in_once_step_is_recorded_with_its_output_and_is_not_in_doubt)
{
    struct call *first = request(TOP, ONCE);
    restart();
    assert_status("executing");
    struct call *again = rejoin(first, ONCE);
    assert_result(again, "open");
    cr_assert(flow_step_running(drive.flow));
    end(newest_handle(first), 0, "receipt");
    assert_result(again, "ok");
    assert_status("executing");

    reload();
    struct call *replayed = request(TOP, ONCE);
    cr_assert_eq(replayed->directive_count, 0);
    cr_assert_str_eq(payload_of(replayed), "receipt");
}

Test(rejoins, a_hand_in_leaves_the_record_that_a_normal_end_does)
{
    char *records[2];
    for (int restarts = 0; restarts <= 1; restarts++) {
        drive_stop();
        drive_start();
        int64_t scope = newest_handle(request(TOP, "'op':'scope','name':'s','timeout':100"));
        step(scope, "a", "");
        struct call *call = request(scope, PLAIN ",'arguments':'x'");
        if (restarts) {
            restart();
            rejoin(call, PLAIN ",'arguments':'x'");
        }
        pass(200);
        end(newest_handle(call), 0, "out");
        const struct record *kept = drive.stored.instance.records;
        records[restarts] =
            memory_format("%s %s", blob_data(kept[0].entry), blob_data(kept[2].entry));
    }
    assert_mentions(records[0], "\"cut\":4");
    cr_assert_str_eq(records[1], records[0]);
    free(records[0]);
    free(records[1]);
}

Test(rejoins, a_try_is_taken_once)
{
    struct call *first = request(TOP, PLAIN);
    restart();
    rejoin(first, PLAIN);
    assert_result(rejoin(first, PLAIN), "conflict");
    end(newest_handle(first), 0, "first");
    restart();
    assert_result(rejoin(first, PLAIN), "conflict");
    assert_result(request(newest_handle(first), "'op':'end','status':1"), "ok");
    reload();
    cr_assert_str_eq(payload_of(request(TOP, PLAIN)), "first");
}

Test(rejoins, a_try_that_this_run_did_not_hand_out_is_refused)
{
    struct call *first = request(TOP, PLAIN);
    assert_result(rejoin(first, PLAIN), "ownership_lost");
    restart();
    assert_result(rejoin(first, "'op':'step','name':'b'"), "ownership_lost");
    assert_result(rejoin(first, ONCE), "ownership_lost");
    assert_result(request(TOP, PLAIN ",'rejoin':{'handle':1}"), "invalid");

    json_t *directive = first->directives[0].header;
    const char *places[] = {"0.1", "7.0"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        json_object_set_new(directive, "place", json_string(places[i]));
        assert_result(rejoin(first, PLAIN), "ownership_lost");
    }
    json_object_set_new(directive, "place", json_string("0.0"));
    json_object_set_new(directive, "attempt", json_integer(2));
    assert_result(rejoin(first, PLAIN), "ownership_lost");
    json_object_set_new(directive, "attempt", json_integer(1));
    drive.stored.instance.incarnation[0] = 'F';
    restart();
    assert_result(rejoin(first, PLAIN), "ownership_lost");
    cr_assert_eq(drive.writes, 0);
}

Test(rejoins, a_handed_in_failure_waits_for_its_retry)
{
    struct call *first = request(TOP, RETRIED);
    restart();
    struct call *again = rejoin(first, RETRIED);
    end(newest_handle(first), 3, NULL);
    assert_result(again, "ok");
    pass(10);
    assert_result(rejoin(first, RETRIED), "conflict");
    reload();
    struct call *call = request(TOP, RETRIED);
    assert_status("idle");
    pass(1000);
    cr_assert_eq(number_in(&call->directives[0], "attempt"), 2);
}

Test(rejoins, a_handed_in_failure_of_a_once_step_suspends_only_the_next_run)
{
    struct call *first = request(TOP, ONCE);
    restart();
    rejoin(first, ONCE);
    end(newest_handle(first), 3, NULL);
    cr_assert_not(flow_over(drive.flow));
    reload();
    cr_assert_eq(standing()->suspension, SUSPENSION_IN_DOUBT);
}

Test(rejoins, only_a_rejoined_try_may_make_requests)
{
    struct call *first = request(TOP, PLAIN);
    int64_t handle = newest_handle(first);
    restart();
    rejoin(first, PLAIN);
    assert_result(request(handle, "'op':'progress','text':'half'"), "ok");
    assert_result(request(handle, "'op':'dir'"), "ok");
    cr_assert_str_eq(payload_of(request(handle, "'op':'input'")), "input");
    assert_result(request(handle, "'op':'get','name':'v'"), "ownership_lost");
    assert_result(request(TOP, "'op':'sleep','duration':1"), "ownership_lost");
    assert_result(finish(0), "ownership_lost");
    send_message("m", "kept");
    cr_assert_eq(drive.stored.instance.mail_count, 1);
}

Test(rejoins, a_script_that_made_no_operation_may_finish)
{
    restart();
    assert_result(finish(0), "ok");
    assert_status("completed");
}

Test(rejoins, a_cancel_and_then_a_cancel_now_reach_a_rejoined_try)
{
    struct call *first = request(TOP, TOLD);
    restart();
    struct call *again = rejoin(first, TOLD);
    cancel();
    cr_assert_str_eq(newest_text(again, "do"), "interrupt");
    cancel_now();
    cr_assert_eq(number_in(&again->directives[1], "status"), 125);
    pass(6000);
    cr_assert(flow_overdue(drive.flow));
}

Test(rejoins, the_deadline_and_a_stall_reach_a_rejoined_try)
{
    drive.stored.instance.deadline = drive.now + 1000;
    struct call *first = request(TOP, TOLD);
    restart();
    struct call *again = rejoin(first, TOLD ",'stall':100");
    pass(100);
    assert_mentions(newest_text(again, "message"), "stalled");
    pass(900);
    restart();
    cr_assert_str_eq(newest_text(rejoin(first, TOLD), "message"), "the instance timed out");
}

Test(rejoins, kill_after_counts_from_the_beginning_but_leaves_a_second_to_hand_in)
{
    struct call *first = request(TOP, PLAIN ",'kill_after':5000");
    drive.now += 9000;
    restart();
    rejoin(first, PLAIN ",'kill_after':5000");
    pass(999);
    cr_assert_not(flow_overdue(drive.flow));
    pass(1);
    cr_assert(flow_overdue(drive.flow));
}
