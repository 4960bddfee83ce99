#include "common/memory.h"
#include "tests/unit/flow/drive.h"

TestSuite(tries, .init = drive_start, .fini = drive_stop);

#define PLAIN "'op':'step','name':'a'"
#define RETRIED PLAIN ",'retries':20,'backoff':0,'arguments':'x y'"

static const struct try_note *only_note(void)
{
    cr_assert_eq(drive.stored.instance.try_count, 1);
    return &drive.stored.instance.tries[0];
}

Test(tries, a_short_try_has_no_note_even_with_progress)
{
    struct call *call = request(TOP, PLAIN);
    request(newest_handle(call), "'op':'progress','text':'half'");
    pass(499);
    end(newest_handle(call), 0, NULL);
    cr_assert_eq(drive.note_writes, 0);
}

Test(tries, a_long_try_has_a_note_until_its_step_ends)
{
    int64_t scope = newest_handle(request(TOP, "'op':'scope','name':'s'"));
    struct call *call = request(scope, RETRIED);
    end(newest_handle(call), 1, NULL);
    pass(500);
    cr_assert_str_eq(only_note()->key, newest_text(call, "key"));
    cr_assert_str_eq(only_note()->path, "[\"s\"]");
    cr_assert_eq(only_note()->number, 2);
    cr_assert_eq(only_note()->attempt, 2);
    cr_assert_eq(only_note()->began, drive.now - 500);
    char *name = flow_name_handle(drive.flow, newest_handle(call));
    cr_assert_str_eq(name, "s/a");
    free(name);
    end(newest_handle(call), 0, NULL);
    cr_assert_eq(drive.stored.instance.try_count, 0);
}

Test(tries, a_run_that_is_about_to_be_cut_off_notes_even_a_short_try)
{
    request(TOP, PLAIN);
    flow_note_tries(drive.flow);
    pass(0);
    cr_assert_str_eq(only_note()->name, "a");
}

Test(tries, progress_is_written_twice_a_second_and_given_to_the_next_try)
{
    struct call *call = request(TOP, RETRIED);
    for (int i = 1; i <= 20; i++) {
        request(newest_handle(call), "'op':'progress','text':'row %d'", i);
        pass(100);
    }
    cr_assert_eq(drive.note_writes, 4);
    crash();
    call = request(TOP, RETRIED);
    cr_assert_str_eq(newest_text(call, "progress"), "row 20");
    request(newest_handle(call), "'op':'progress','text':'row 21'");
    end(newest_handle(call), 1, NULL);
    cr_assert(only_note()->ended);
    reload();
    cr_assert_str_eq(newest_text(request(TOP, RETRIED), "progress"), "row 21");
}

Test(tries, progress_is_refused_outside_a_step_and_past_its_limit)
{
    assert_result(request(TOP, "'op':'progress','text':'x'"), "invalid");
    int64_t handle = newest_handle(request(TOP, PLAIN));
    assert_result(request(handle, "'op':'progress'"), "invalid");
    assert_result(request(handle, "'op':'progress','text':'%01024d'", 0), "ok");
    assert_result(request(handle, "'op':'progress','text':'%01025d'", 0), "limit");
}

Test(tries, a_worker_may_warn_under_any_handle)
{
    assert_result(request(99, "'op':'warn','kind':'leftover_killed','message':'nc'"), "ok");
    assert_result(request(TOP, "'op':'warn','message':'nc'"), "invalid");
    cr_assert_eq(drive.warned.warning_count, 1);
    cr_assert_str_eq(drive.warned.warnings[0].message, "nc");
}

Test(tries, history_gives_the_key_the_arguments_and_the_last_ten_errors_cut_short)
{
    struct call *call = request(TOP, RETRIED);
    for (int i = 1; i <= 12; i++)
        request(newest_handle(call), "'op':'end','status':%d,'message':'%01000d'", i, 0);
    end(newest_handle(call), 0, NULL);
    struct frame found = {flow_describe(&drive.stored.instance.records[0], "first"), NULL};
    cr_assert_str_eq(text_in(&found, "key"), newest_text(call, "key"));
    cr_assert_str_eq(text_in(&found, "arguments"), "x y");
    json_t *errors = json_object_get(found.header, "errors");
    struct frame oldest = {json_array_get(errors, 0), NULL};
    cr_assert_eq(json_array_size(errors), 10);
    cr_assert_eq(number_in(&oldest, "attempt"), 3);
    cr_assert_eq(strlen(text_in(&oldest, "message")), 256);
    frame_clear(&found);
}

static void assert_leads(const char *message, const char *line)
{
    struct call *call = request(TOP, PLAIN);
    request(newest_handle(call), "'op':'end','status':1,'message':'%s'", message);
    char *expected = memory_format("step \"a\" failed with status 1: %s\n", line);
    const char *text = text_in(&call->reply, "message");
    cr_assert_eq(strncmp(text, expected, strlen(expected)), 0, "%s", text);
    free(expected);
}

Test(tries, a_reason_leads_with_the_line_that_is_the_error)
{
    assert_leads("exit status 1: connecting\\nrefused\\n", "refused");
    assert_leads("timed out after 1s: one\\ntwo", "timed out after 1s: two");
    assert_leads("Traceback:\\n  File x\\nKeyError: k", "KeyError: k");
    assert_leads("TypeError: t\\n    at f (x.js:1)", "TypeError: t");
    char *deep = memory_format("TypeError: t\\n    at %03000d\\n    at g (x.js:2)", 0);
    assert_leads(deep, "TypeError: t");
    free(deep);
}
