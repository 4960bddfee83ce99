#include "tests/unit/flow/drive.h"

TestSuite(unawaited, .init = drive_start, .fini = drive_stop);

#define WORK "'op':'step','name':'charge','concurrent':true"
#define NAP "'op':'sleep','name':'nap','duration':10,'concurrent':true"

Test(unawaited, a_step_that_is_left_open_warns)
{
    struct call *work = request(TOP, WORK);
    finish(0);
    end(newest_handle(work), 1, NULL);
    assert_status("completed");
    cr_assert_eq(drive.warned.warning_count, 1);
    cr_assert_str_eq(drive.warned.warnings[0].kind, "unawaited");
    assert_mentions(drive.warned.warnings[0].message, "charge");
}

Test(unawaited, it_suspends_under_strict)
{
    drive.options.strict = true;
    reload();
    struct call *work = request(TOP, WORK);
    finish(0);
    end(newest_handle(work), 0, NULL);
    assert_status("suspended");
    assert_mentions(standing()->reason, "charge");
}

Test(unawaited, the_loser_of_a_race_is_not_forgotten)
{
    struct call *work = request(TOP, WORK);
    struct call *nap = request(TOP, NAP);
    pass(10);
    assert_result(nap, "ok");
    finish(0);
    end(newest_handle(work), 0, NULL);
    assert_status("completed");
    cr_assert_eq(drive.warned.warning_count, 0);
}

Test(unawaited, a_sleep_may_be_left_open)
{
    request(TOP, NAP);
    finish(0);
    assert_status("completed");
    cr_assert_eq(drive.warned.warning_count, 0);
}
