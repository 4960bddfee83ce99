/* Receives that choose whose message they take. */
#include "common/memory.h"
#include "tests/unit/flow/drive.h"

#define FROM_PAY "'op':'receive','name':'ok','from_group':'pay'"

TestSuite(senders, .init = drive_start, .fini = drive_stop);

static void post_from(const char *group)
{
    char *principal =
        memory_format("{\"kind\":\"user\",\"name\":\"x\",\"groups\":[\"%s\"]}", group);
    stored_post(&drive.stored, (struct mail){.sent = drive.now,
                                             .name = memory_string("ok"),
                                             .principal = principal,
                                             .data = blob_copy(group, strlen(group))});
}

Test(senders, messages_of_others_are_passed_over_and_stay_also_when_left_in_the_store)
{
    drive.loads_little = true;
    for (int i = 0; i < 40; i++)
        post_from("sales");
    post_from("pay");
    reload();
    cr_assert_str_eq(payload_of(request(TOP, FROM_PAY)), "pay");
    assert_result(request(TOP, FROM_PAY ",'timeout':0"), "timeout");
    cr_assert_str_eq(payload_of(request(TOP, "'op':'receive','name':'ok'")), "sales");
}

Test(senders, a_waiting_receive_takes_only_a_member_and_replays_who_that_was)
{
    struct call *waiting = request(TOP, FROM_PAY);
    cr_assert_eq(json_object_size(standing()->filters), 1);
    post_from("sales");
    deliver();
    assert_result(waiting, "open");
    post_from("pay");
    deliver();
    cr_assert_str_eq(payload_of(waiting), "pay");
    cr_assert_null(standing()->filters);
    reload();
    const json_t *principal = json_object_get(request(TOP, FROM_PAY)->reply.header, "principal");
    cr_assert_str_eq(json_string_value(json_object_get(principal, "name")), "x");
}

Test(senders, nothing_is_refused_while_another_receive_takes_it_from_anybody)
{
    struct call *both = request(TOP, "'op':'parallel','name':'p','count':2");
    request(handle_of(both, 0), FROM_PAY);
    struct call *open = request(handle_of(both, 1), "'op':'receive','name':'ok'");
    cr_assert_null(standing()->filters);
    post_from("sales");
    deliver();
    cr_assert_str_eq(payload_of(open), "sales");
    cr_assert_not_null(standing()->filters);
}

Test(senders, a_lost_race_gives_a_message_back_with_its_principal)
{
    struct call *race = request(TOP, "'op':'parallel','name':'p','count':2,'any':true");
    post_from("pay");
    deliver();
    request(handle_of(race, 0), FROM_PAY);
    end(handle_of(race, 1), 0, "");
    end(handle_of(race, 0), 125, "");
    cr_assert_str_eq(payload_of(request(TOP, FROM_PAY)), "pay");
}
