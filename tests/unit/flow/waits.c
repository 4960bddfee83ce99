#include "common/clock.h"
#include "tests/unit/flow/drive.h"

TestSuite(waits, .init = drive_start, .fini = drive_stop);

#define RECEIVE "'op':'receive','name':'m'"

Test(waits, a_sleep_keeps_its_deadline_over_a_reload)
{
    request(TOP, "'op':'sleep','duration':100");
    assert_status("idle");
    drive.now += 60;
    reload();
    struct call *sleep = request(TOP, "'op':'sleep','duration':100");
    pass(39);
    assert_result(sleep, "open");
    pass(1);
    assert_result(sleep, "ok");
}

Test(waits, timers_expire_in_order)
{
    static const int lengths[] = {50, 20, 70, 10, 40, 60, 30};
    struct call *all = request(TOP, "'op':'parallel','name':'p','count':7");
    struct call *sleeps[7];
    for (size_t i = 0; i < 7; i++)
        sleeps[i] = request(handle_of(all, i), "'op':'sleep','duration':%d", lengths[i]);
    for (int passed = 10; passed <= 70; passed += 10) {
        pass(10);
        for (size_t i = 0; i < 7; i++)
            assert_result(sleeps[i], lengths[i] <= passed ? "ok" : "open");
    }
}

Test(waits, a_wake_expires_only_the_timers_that_were_set_before_it)
{
    request(TOP, "'op':'sleep','duration':9000");
    post(MAIL_WAKE, NULL, NULL);
    reload();
    assert_result(request(TOP, "'op':'sleep','duration':9000"), "ok");

    post(MAIL_WAKE, NULL, NULL);
    pass(1);
    struct call *later = request(TOP, "'op':'sleep','duration':9000");
    deliver();
    assert_result(later, "open");
    post(MAIL_WAKE, NULL, NULL);
    deliver();
    assert_result(later, "ok");
}

Test(waits, explain_queue_by_name_in_order_of_arrival)
{
    send_message("m", "one");
    send_message("other", "x");
    send_message("m", "two");
    struct call *first = request(TOP, RECEIVE);
    cr_assert_str_eq(payload_of(first), "one");
    cr_assert_str_eq(text_in(&first->reply, "sender"), "ann");
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE)), "two");
    assert_result(request(TOP, RECEIVE), "open");
    cr_assert_str_eq(json_string_value(json_array_get(standing()->waiting_for, 0)), "m");
    cr_assert_eq(drive.stored.instance.mail_count, 1);
}

Test(waits, a_message_sent_in_time_wins_however_late_the_load)
{
    request(TOP, RECEIVE ",'timeout':100");
    drive.now += 100;
    post(MAIL_MESSAGE, "m", "in time");
    drive.now += 5000;
    reload();
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE ",'timeout':100")), "in time");
}

Test(waits, a_message_that_comes_as_the_wait_times_out_stays_unread)
{
    request(TOP, RECEIVE ",'timeout':100");
    drive.now += 101;
    post(MAIL_MESSAGE, "m", "late");
    reload();
    assert_result(request(TOP, RECEIVE ",'timeout':100"), "timeout");
    send_message("m", "later");
    finish(0);
    cr_assert_eq(drive.stored.instance.mail_count, 2);
}

Test(waits, a_fresh_receive_passes_over_what_was_sent_before_it)
{
    send_message("m", "old");
    post(MAIL_MESSAGE, "m", "on its way");
    pass(1);
    request(TOP, RECEIVE ",'fresh':true");
    reload();
    struct call *fresh = request(TOP, RECEIVE ",'fresh':true");
    assert_result(fresh, "open");
    send_message("m", "new");
    cr_assert_str_eq(payload_of(fresh), "new");
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE)), "old");
}

Test(waits, an_interrupted_receive_consumes_nothing)
{
    request(TOP, RECEIVE);
    post(MAIL_MESSAGE, "m", "kept");
    drive.stored.instance.cancelled = true;
    reload();
    assert_result(request(TOP, RECEIVE), "interrupted");
    cr_assert_eq(drive.stored.instance.mail_count, 1);
}

Test(waits, code_that_keeps_calling_after_its_interruption_is_stopped_and_fills_no_journal)
{
    cancel();
    for (int i = 0; i < 100; i++)
        cr_assert_null(json_object_get(request(TOP, RECEIVE)->reply.header, "stop"));
    cr_assert(json_is_true(json_object_get(request(TOP, RECEIVE)->reply.header, "stop")));
    cr_assert_eq(drive.writes, 1);
}

#define RECEIVE_ANY "'op':'receive','name':'a','others':['b','c','b']"

Test(waits, a_receive_of_several_names_waits_for_each_and_replays_the_one_that_came)
{
    struct call *waiting = request(TOP, RECEIVE_ANY);
    cr_assert_eq(json_array_size(standing()->waiting_for), 3);
    send_message("b", "1");
    cr_assert_str_eq(text_in(&waiting->reply, "name"), "b");
    cr_assert_null(standing()->waiting_for);
    send_message("a", "2");
    reload();
    cr_assert_str_eq(text_in(&request(TOP, RECEIVE_ANY)->reply, "name"), "b");
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE_ANY ",'timeout':0")), "2");
    assert_result(request(TOP, RECEIVE_ANY ",'timeout':0"), "timeout");
    assert_result(request(TOP, "'op':'receive','name':'a','others':[1]"), "invalid");
}

Test(waits, a_lost_race_gives_a_message_back_under_its_own_name)
{
    struct call *race = request(TOP, "'op':'parallel','name':'p','count':2,'any':true");
    send_message("c", "1");
    request(handle_of(race, 0), RECEIVE_ANY);
    end(handle_of(race, 1), 0, "");
    end(handle_of(race, 0), 125, "");
    cr_assert_str_eq(payload_of(request(TOP, "'op':'receive','name':'c'")), "1");
}
