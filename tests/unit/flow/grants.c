#include "tests/unit/flow/drive.h"

#include "host/flow/forecast.h"

static struct forecast forecast;
static struct frame push;

static void start(void)
{
    drive_start();
    drive.options.forecast = &forecast;
    drive.options.ordered = true;
    reload();
}

static void stop(void)
{
    frame_clear(&push);
    drive_stop();
    forecast_clear(&forecast);
}

TestSuite(grants, .init = start, .fini = stop);

/* Goes on with a new instance in the same worker. */
static void next_instance(void)
{
    drive_stop();
    start();
    frame_clear(&push);
    push.header = json_object();
    flow_grant(drive.flow, &(struct flow_answer){.frame = push}, (struct flow_span){5, 25},
               drive.now);
}

static const json_t *grant_in(const struct frame *frame)
{
    return json_object_get(frame->header, "grant");
}

static const char *granted_name(const struct frame *frame)
{
    return json_string_value(json_array_get(grant_in(frame), 0)) ?: "nothing";
}

static int64_t granted_handle(const struct frame *frame)
{
    return json_integer_value(json_array_get(grant_in(frame), 3));
}

static struct call *take(const char *name)
{
    return request(TOP, "'op':'step','name':'%s','granted':true,'notify':true,'undo':'it'", name);
}

static void learn_two_steps(void)
{
    step(TOP, "a", "");
    step(TOP, "b", "");
    next_instance();
}

Test(grants, the_step_that_came_next_last_time_is_granted_and_needs_no_directive)
{
    cr_assert_str_eq(granted_name(&step(TOP, "a", "")->reply), "nothing");
    step(TOP, "b", "");
    next_instance();
    cr_assert_str_eq(granted_name(&push), "a");
    struct call *first = take("a");
    cr_assert(flow_step_running(drive.flow));
    end(granted_handle(&push), 0, "one");
    cr_assert_eq(first->directive_count, 0);
    cr_assert_str_eq(payload_of(first), "one");
    cr_assert_str_eq(granted_name(&first->reply), "b");
    reload();
    cr_assert_str_eq(payload_of(step(TOP, "a", "again")), "one");
}

Test(grants, a_grant_has_the_key_and_place_that_the_try_would_have)
{
    step(TOP, "s", "");
    step(TOP, "s", "");
    const json_t *grant = grant_in(&step(TOP, "s", "")->reply);
    struct call *asked = request(TOP, "'op':'step','name':'s'");
    cr_assert_str_eq(json_string_value(json_array_get(grant, 4)), newest_text(asked, "key"));
    cr_assert_str_eq(json_string_value(json_array_get(grant, 6)), "0.3");
}

Test(grants, the_options_come_with_it_so_that_a_faulty_request_cannot_take_it)
{
    request(TOP, "'op':'step','name':'a','retries':2,'arguments':'x','digest':'1','undo':0");
    next_instance();
    char *rest = json_dumps(json_array_get(grant_in(&push), 7), JSON_COMPACT);
    cr_assert_str_eq(rest, "{\"options\":{\"arguments\":\"x\",\"retries\":2}}");
    free(rest);
}

Test(grants, a_step_that_is_written_before_it_begins_or_was_refused_is_not_granted)
{
    const char *const others[] = {"'once':true", "'cleanup':true", "'concurrent':true"};
    for (size_t i = 0; i < sizeof(others) / sizeof(*others); i++) {
        step(TOP, "a", "");
        next_instance();
        request(TOP, "'op':'step','name':'a',%s", others[i]);
        next_instance();
        cr_assert_str_eq(granted_name(&push), "nothing", "%s", others[i]);
    }
    assert_result(request(TOP, "'op':'step','name':'a','retries':-1"), "invalid");
    assert_result(request(TOP, "'op':'step','name':'a','granted':1"), "invalid");
    next_instance();
    cr_assert_str_eq(granted_name(&push), "nothing");
}

Test(grants, none_follows_a_cancel_or_a_drain)
{
    learn_two_steps();
    struct call *first = take("a");
    flow_drain(drive.flow);
    end(granted_handle(&push), 0, "");
    cr_assert_str_eq(granted_name(&first->reply), "nothing");
    next_instance();
    first = take("a");
    cancel();
    end(granted_handle(&push), 0, "");
    cr_assert_str_eq(granted_name(&first->reply), "nothing");
}

Test(grants, a_cancel_before_the_request_finds_the_step_running_and_its_undo_is_run)
{
    learn_two_steps();
    cancel();
    struct call *first = take("a");
    cr_assert_str_eq(newest_text(first, "do"), "interrupt");
    end(granted_handle(&push), 0, "");
    assert_result(first, "interrupted");
    cr_assert_str_eq(undo_of(finish(125)), "it");
}

Test(grants, a_drain_before_the_request_waits_for_the_step_and_records_it)
{
    learn_two_steps();
    flow_drain(drive.flow);
    cr_assert(flow_code_running(drive.flow));
    take("a");
    cr_assert(flow_step_running(drive.flow));
    end(granted_handle(&push), 0, "one");
    reload();
    cr_assert_str_eq(payload_of(step(TOP, "a", "again")), "one");
}

Test(grants, none_is_given_for_what_is_recorded_or_beside_another_branch)
{
    step(TOP, "a", "");
    step(TOP, "b", "");
    reload();
    cr_assert_str_eq(granted_name(&step(TOP, "a", "")->reply), "nothing");
    for (int i = 0; i < 2; i++) {
        next_instance();
        int64_t branch = handle_of(request(TOP, "'op':'parallel','name':'p','count':2"), 0);
        cr_assert_str_eq(granted_name(&step(branch, "c", "")->reply), "nothing");
        step(branch, "d", "");
    }
}

Test(grants, a_step_that_claims_a_grant_it_does_not_have_suspends_the_instance)
{
    learn_two_steps();
    assert_result(take("b"), "invalid");
    assert_status("suspended");
    assert_mentions(standing()->reason, "not granted");
}
