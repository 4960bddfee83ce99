#include "tests/unit/flow/drive.h"

TestSuite(arguments, .init = drive_start, .fini = drive_stop);

/* A step whose data and output are both `item`. */
static struct call *ship(int64_t handle, const char *item)
{
    struct call *call =
        request(handle, "'op':'step','name':'ship','digest':'d-%s','preview':'<%s>'", item, item);
    if (call->directive_count > 0)
        end(handle_of(call, 0), 0, item);
    return call;
}

Test(arguments, those_of_another_record_suspend_until_the_order_is_back)
{
    ship(TOP, "a");
    ship(TOP, "b");
    reload();
    assert_result(ship(TOP, "b"), "open");
    assert_status("suspended");
    assert_mentions(standing()->reason, "<b>");
    assert_mentions(standing()->reason, "record 2");
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "a")), "a");
    cr_assert_str_eq(payload_of(ship(TOP, "b")), "b");
    cr_assert_eq(drive.warned.warning_count, 0);
}

Test(arguments, those_of_another_branch_suspend)
{
    struct call *pair = request(TOP, "'op':'parallel','name':'p','count':2");
    ship(handle_of(pair, 0), "a");
    ship(handle_of(pair, 1), "b");
    reload();
    ship(handle_of(request(TOP, "'op':'parallel','name':'p','count':2"), 0), "b");
    assert_status("suspended");
}

Test(arguments, new_ones_warn_once_and_the_recorded_outcome_stands)
{
    ship(TOP, "a");
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "x")), "a");
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "y")), "a");
    cr_assert_eq(drive.warned.warning_count, 1);
    cr_assert_str_eq(drive.warned.warnings[0].kind, "arguments_changed");
    assert_mentions(drive.warned.warnings[0].message, "<x>");
}

Test(arguments, new_ones_suspend_under_strict_until_they_are_accepted)
{
    drive.options.strict = true;
    ship(TOP, "a");
    reload();
    assert_result(ship(TOP, "x"), "open");
    assert_status("suspended");
    post(MAIL_ACCEPT_CHANGES, NULL, NULL);
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "y")), "a");
    step(TOP, "next", "");
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "z")), "a");
}

Test(arguments, nothing_is_compared_if_either_side_has_no_digest)
{
    drive.options.strict = true;
    step(TOP, "ship", "old");
    ship(TOP, "b");
    reload();
    cr_assert_str_eq(payload_of(ship(TOP, "b")), "old");
    cr_assert_str_eq(payload_of(step(TOP, "ship", "")), "b");
    cr_assert_eq(drive.warned.warning_count, 0);
}

Test(arguments, the_input_of_a_start_or_call_is_compared)
{
    request_with(TOP, "one", "'op':'start','type':'ship'");
    outcome(0, ERROR_NONE, NULL);
    deliver();
    request_with(TOP, "two", "'op':'call','type':'ship'");
    reload();
    assert_result(request_with(TOP, "one", "'op':'start','type':'ship'"), "ok");
    cr_assert_eq(drive.warned.warning_count, 0);
    request_with(TOP, "three", "'op':'call','type':'ship'");
    cr_assert_eq(drive.warned.warning_count, 1);
    assert_mentions(drive.warned.warnings[0].message, "three");
}

Test(arguments, a_digest_has_at_most_64_bytes)
{
    assert_result(request(TOP, "'op':'step','name':'a','digest':'%065d'", 0), "limit");
    assert_result(request(TOP, "'op':'step','name':'a','digest':'%064d'", 0), "open");
}
