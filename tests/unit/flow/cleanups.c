#include "tests/unit/flow/drive.h"

TestSuite(cleanups, .init = drive_start, .fini = drive_stop);

#define CLEANED "'op':'step','name':'a','cleanup':true"
#define assert_told(call, what) cr_assert_str_eq(newest_text(call, "do"), what)

Test(cleanups, a_success_has_none)
{
    struct call *call = request(TOP, CLEANED);
    cr_assert_eq(drive.stored.instance.try_count, 1);
    end(newest_handle(call), 0, NULL);
    assert_result(call, "ok");
    cr_assert_eq(call->directive_count, 1);
    cr_assert_eq(drive.stored.instance.try_count, 0);
}

Test(cleanups, one_follows_each_failed_try_and_comes_before_the_answer)
{
    struct call *call = request(TOP, CLEANED ",'retries':1,'backoff':0");
    for (int attempt = 1; attempt <= 2; attempt++) {
        assert_told(call, "try");
        request(newest_handle(call), "'op':'progress','text':'part %d'", attempt);
        end(newest_handle(call), 3, NULL);
        assert_told(call, "cleanup");
        cr_assert_eq(number_in(&call->directives[call->directive_count - 1], "attempt"), attempt);
        assert_result(call, "open");
        end(newest_handle(call), 0, NULL);
    }
    cr_assert_str_eq(newest_text(call, "progress"), "part 2");
    assert_result(call, "failed");
    reload();
    cr_assert_eq(request(TOP, CLEANED)->directive_count, 0);
}

Test(cleanups, one_follows_a_try_that_was_cut_off_and_runs_again_if_it_is_cut_off_itself)
{
    request(TOP, CLEANED);
    crash();
    assert_told(request(TOP, CLEANED), "cleanup");
    crash();
    struct call *call = request(TOP, CLEANED);
    assert_told(call, "cleanup");
    end(newest_handle(call), 0, NULL);
    assert_told(call, "try");
}

Test(cleanups, one_that_fails_suspends_the_instance_until_it_succeeds)
{
    struct call *call = request(TOP, CLEANED);
    end(newest_handle(call), 3, NULL);
    end(newest_handle(call), 4, NULL);
    cr_assert_eq(standing()->suspension, SUSPENSION_UNDO_FAILED);
    cr_assert_str_eq(standing()->reason,
                     "the cleanup of step \"a\" failed with status 4: it broke");
    post(MAIL_RETRY, NULL, NULL);
    reload();
    call = request(TOP, CLEANED);
    assert_told(call, "cleanup");
    end(newest_handle(call), 0, NULL);
    cr_assert_eq(number_in(&call->reply, "status"), 3);
}

Test(cleanups, a_step_in_doubt_has_one_only_when_it_is_resolved_as_not_done)
{
    request(TOP, CLEANED ",'once':true");
    crash();
    post(MAIL_RESOLVE_AGAIN, NULL, NULL);
    reload();
    struct call *call = request(TOP, CLEANED ",'once':true");
    assert_told(call, "cleanup");
    end(newest_handle(call), 0, NULL);
    end(newest_handle(call), 3, NULL);
    assert_told(call, "try");
    post(MAIL_RESOLVE_DONE, NULL, NULL);
    reload();
    assert_result(request(TOP, CLEANED ",'once':true"), "ok");
    cr_assert_eq(drive.stored.instance.try_count, 0);
}

Test(cleanups, cancel_now_neither_stops_one_nor_skips_it)
{
    request(TOP, CLEANED ",'notify':true");
    cancel_now();
    crash();
    struct call *call = request(TOP, CLEANED ",'notify':true");
    cancel_now();
    pass(60000);
    assert_told(call, "cleanup");
    end(newest_handle(call), 0, NULL);
    assert_result(call, "interrupted");
}
