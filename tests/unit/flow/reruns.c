#include "common/limits.h"
#include "common/memory.h"
#include "host/flow/rerun.h"
#include "tests/unit/flow/drive.h"

static struct rewind plan;
static struct error refusal;
static bool force;

static void stop(void)
{
    force = false;
    rewind_clear(&plan);
    drive_stop();
}

TestSuite(reruns, .init = drive_start, .fini = stop);

#define SET "'op':'set','name':'x'"

/* Rewinds the stored journal, and loads it as the copy would. The variables are left alone. */
static bool rerun(const char *from)
{
    struct instance original = stored_load(&drive.stored), *kept = &drive.stored.instance;
    json_t *repeats;
    rewind_clear(&plan);
    if (!rerun_plan(&original, &(struct rerun_request){from, force, true}, &plan, &repeats,
                    &refusal))
        return false;
    json_decref(repeats);
    struct instance replaced = {.records = kept->records, .record_count = kept->record_count};
    kept->records = NULL;
    kept->record_count = 0;
    for (size_t i = 0; i < plan.record_count; i++)
        *APPEND(kept->records, kept->record_count) =
            (struct record){(int64_t)i + 1, blob_ref(plan.records[i].entry),
                            blob_ref(replaced.records[plan.records[i].source - 1].data)};
    instance_clear(&replaced);
    reload();
    return true;
}

Test(reruns, a_scope_around_the_step_goes_on_again_and_what_followed_is_dropped)
{
    for (int pass = 0; pass < 2; pass++) {
        const char *output = pass ? "new" : "old";
        struct call *scope = request(TOP, "'op':'scope','name':'s'");
        cr_assert_str_eq(payload_of(step(newest_handle(scope), "a", output)), "old");
        cr_assert_str_eq(payload_of(step(newest_handle(scope), "b", output)), output);
        end(newest_handle(scope), 0, NULL);
        cr_assert_str_eq(payload_of(step(TOP, "c", output)), output);
        finish(0);
        assert_status("completed");
        cr_assert(rerun("s/b"), "%s", refusal.message);
    }
}

Test(reruns, a_branch_that_the_failure_interrupted_goes_on)
{
    struct call *pair = request(TOP, PAIR);
    step(handle_of(pair, 1), "done", "old");
    request(handle_of(pair, 1), "'op':'receive','name':'m'");
    failing_step(handle_of(pair, 0), "bad", 3);
    end(handle_of(pair, 0), 3, NULL);
    end(handle_of(pair, 1), 125, NULL);
    finish(3);
    assert_status("failed");
    cr_assert(rerun("bad"), "%s", refusal.message);

    send_message("m", "late");
    pair = request(TOP, PAIR);
    assert_result(step(handle_of(pair, 0), "bad", ""), "ok");
    cr_assert_str_eq(payload_of(step(handle_of(pair, 1), "done", "new")), "old");
    cr_assert_str_eq(payload_of(request(handle_of(pair, 1), "'op':'receive','name':'m'")), "late");
    end(handle_of(pair, 0), 0, NULL);
    end(handle_of(pair, 1), 0, NULL);
    assert_result(pair, "ok");
}

Test(reruns, an_answered_question_stays_answered_when_a_record_before_it_is_dropped)
{
    stored_post(&drive.stored, (struct mail){.name = memory_string("q"),
                                             .sender = memory_string("someone"),
                                             .sent = drive.now,
                                             .record = MAIL_ASKED});
    deliver();
    for (int pass = 0; pass < 2; pass++) {
        struct call *pair = request(TOP, PAIR);
        step(handle_of(pair, 0), "again", "");
        request(handle_of(pair, 1), "'op':'receive','name':'q'");
        assert_result(request(handle_of(pair, 1), "'op':'reply'"), "ok");
        if (pass)
            assert_result(request(handle_of(pair, 1), "'op':'reply'"), "conflict");
        else
            cr_assert(rerun("again"), "%s", refusal.message);
    }
}

Test(reruns, a_race_is_run_again_from_its_winner_but_not_from_a_loser)
{
    struct call *race = request(TOP, PAIR ",'any':true");
    step(handle_of(race, 0), "loser", "");
    step(handle_of(race, 1), "winner", "");
    end(handle_of(race, 1), 0, NULL);
    end(handle_of(race, 0), 125, NULL);
    finish(0);
    cr_assert_not(rerun("loser"));
    assert_mentions(refusal.message, "lost the race");
    cr_assert(rerun("winner"), "%s", refusal.message);
    race = request(TOP, PAIR ",'any':true");
    step(handle_of(race, 0), "loser", "");
    end(handle_of(race, 0), 0, NULL);
    end(handle_of(race, 1), 125, NULL);
    assert_result(race, "ok");
    cr_assert_eq(number_in(&race->reply, "winner"), 0);
}

#define SYNC "'op':'scope','name':'s','sync':['x']"

Test(reruns, a_queued_branch_does_not_keep_its_variables_from_the_branch_before_it)
{
    struct call *race = request(TOP, PAIR ",'any':true,'limit':1");
    failing_step(handle_of(race, 0), "first", 3);
    end(handle_of(race, 0), 3, NULL);
    int64_t inside = newest_handle(request(handle_of(race, 1), SYNC));
    step(inside, "kept", "");
    step(inside, "again", "");
    cr_assert(rerun("again"), "%s", refusal.message);

    race = request(TOP, PAIR ",'any':true,'limit':1");
    assert_result(step(handle_of(race, 0), "first", ""), "ok");
    cr_assert_eq(request(handle_of(race, 0), SYNC)->directive_count, 1);
}

/* Opens a scope that is synchronized and locks a key, and grants the lock. */
static struct call *locked_scope(int64_t handle)
{
    struct call *scope = request(handle, SYNC ",'lock':'key'");
    const struct action *asked = drive.action_lists[drive.action_list_count - 1].actions;
    stored_post(&drive.stored,
                (struct mail){.kind = MAIL_LOCK,
                              .record = asked->request.record,
                              .name = memory_format("%d", (int)asked->request.attempt)});
    deliver();
    return scope;
}

Test(reruns, a_scope_that_must_queue_for_its_key_does_not_keep_its_variables_from_the_holder)
{
    int64_t inside = newest_handle(locked_scope(handle_of(request(TOP, PAIR), 1)));
    step(inside, "kept", "");
    step(inside, "again", "");
    cr_assert(rerun("again"), "%s", refusal.message);
    cr_assert_eq(locked_scope(handle_of(request(TOP, PAIR), 0))->directive_count, 1);
}

Test(reruns, a_value_past_the_allowance_is_set_but_cannot_be_gone_back_to)
{
    char *large = memory_zeroed(LIMIT_KEPT_VALUES_BYTES + 1);
    memset(large, 'x', LIMIT_KEPT_VALUES_BYTES);
    request_with(TOP, large, SET);
    free(large);
    step(TOP, "a", "");
    request_with(TOP, "second", SET);
    step(TOP, "b", "");
    request_with(TOP, "third", SET);
    finish(0);
    cr_assert_str_eq(stored_get(&drive.stored, "x"), "third");
    cr_assert_not(rerun("b"));
    assert_mentions(refusal.message, "\"x\"");
    cr_assert(rerun("a"), "%s", refusal.message);
    cr_assert(plan.value_count == 1 && plan.values[0].source == 1);
}

#define ONCE "'op':'step','name':'%s','once':true,'concurrent':true"

static void rerun_with_only_b_finished(void)
{
    step(TOP, "first", "");
    request(TOP, ONCE, "a");
    end(newest_handle(request(TOP, ONCE, "b")), 0, "old");
    request(TOP, ONCE, "c");
    cr_assert(rerun("c"), "%s", refusal.message);
    step(TOP, "first", "");
}

Test(reruns, an_unfinished_once_step_keeps_its_place_before_one_that_is_copied)
{
    drive.options.ordered = force = true;
    reload();
    rerun_with_only_b_finished();
    cr_assert_eq(request(TOP, ONCE, "a")->directive_count, 1);
    cr_assert_str_eq(payload_of(request(TOP, ONCE, "b")), "old");

    /* Code that has really changed is still stopped. */
    cr_assert(rerun("a"), "%s", refusal.message);
    rerun_with_only_b_finished();
    end(newest_handle(request(TOP, ONCE, "a")), 0, "");
    cr_assert_eq(request(TOP, ONCE, "renamed")->directive_count, 0);
    assert_status("suspended");
}

Test(reruns, a_step_that_was_first_recorded_after_an_interruption_is_not_copied_too_soon)
{
    const char *last = "'op':'step','name':'last','concurrent':true";
    drive.stored.instance.deadline = drive.now;
    reload();
    step(TOP, "first", "");
    step(TOP, "second", "");
    assert_result(request_with(TOP, NULL, last), "interrupted");
    pass(1000);
    finish(125);
    drive.stored.instance.deadline = 0;
    post(MAIL_REVIVE, NULL, NULL);
    reload();
    for (int pass = 0; pass < 2; pass++) {
        step(TOP, "first", "");
        assert_result(step(TOP, "second", ""), "ok");
        struct call *call = request_with(TOP, NULL, last);
        cr_assert_eq(call->directive_count, 1);
        end(newest_handle(call), 0, "");
        cr_assert(rerun("second"), "%s", refusal.message);
    }
}

Test(reruns, the_journal_stays_ordered_when_its_first_record_is_dropped)
{
    drive.options.ordered = true;
    reload();
    request(TOP, "'op':'receive','name':'never','concurrent':true");
    end(newest_handle(request(TOP, ONCE, "b")), 0, "old");
    request(TOP, "'op':'receive','name':'last','concurrent':true");
    cr_assert(rerun("last"), "%s", refusal.message);
    cr_assert_eq(plan.record_count, 1);
    cr_assert(flow_ordered(drive.flow));
}
