/* Starting, claiming, saving, waiting and finishing. */
#include "common/limits.h"
#include "tests/unit/store/fixture.h"

#include <stdio.h>
#include <string.h>

TestSuite(running, .init = fixture_setup, .fini = fixture_teardown);

Test(running, the_same_start_again_starts_nothing_and_another_is_a_conflict)
{
    cr_assert(must(start_op("a", "x"))->start.created);
    cr_assert_not(must(start_op("a", "x"))->start.created);
    cr_assert_eq(outcome(start_op("a", "y")), ERROR_CONFLICT);
    struct store_op *other = store_op_new(STORE_START);
    other->start.start = start_of("other", "a", "x");
    cr_assert_eq(outcome(other), ERROR_CONFLICT);
    cr_assert(must(start_op("empty", ""))->start.created);
    cr_assert_not(must(start_op("empty", ""))->start.created);
    cr_assert_eq(runnable(), 2);
}

Test(running, a_batch_comes_back_in_order_and_a_refusal_disturbs_no_other)
{
    struct store_op *first = submit(start_op("a", "x"));
    struct store_op *refused = submit(start_op("a", "y"));
    struct store_op *last = must(send_op("a", "go", ""));
    cr_assert(first->next == refused && refused->next == last);
    cr_assert(first->start.created);
    cr_assert_eq(refused->error.code, ERROR_CONFLICT);
    assert_field("a", "unread", "1");
}

Test(running, more_operations_than_one_transaction_takes_all_finish)
{
    char id[16];
    for (int i = 0; i < 2500; i++) {
        snprintf(id, sizeof id, "i%d", i);
        submit(start_op(id, ""));
    }
    cr_assert_str_eq(text_of(must(store_op_new(STORE_COUNTS))->counts.types),
                     "{\"job\":{\"oldest\":1800000000000,\"runnable\":2500,\"suspended\":0}}");
    cr_assert_eq(runnable(), 100);
}

Test(running, a_start_notifies_with_its_address)
{
    const struct store_op *op = must(start_op("a", ""));
    cr_assert_eq(op->notice_count, 1);
    cr_assert_str_eq(op->notices[0].id, "a");
    cr_assert_leq(op->notices[0].due, EPOCH);
    cr_assert(address_equal(&op->notices[0].address, &op->start.start.address));
}

Test(running, all_that_was_saved_is_loaded_after_the_store_is_opened_again)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 2, "second"));
    must(step_op(&run, 1, "early"));
    struct store_op *save = step_op(&run, 1, "first");
    *APPEND(save->save.changes.variables, save->save.changes.variable_count) =
        (struct variable){memory_string("v"), bytes("value")};
    must(save);
    must(wait_op(&run, "go", NEVER));
    must(send_op("a", "go", "data"));
    close_store();

    store = open_as("alpha");
    const struct instance *again = load("w2").instance;
    cr_assert_str_eq(blob_data(again->input), "input");
    cr_assert_str_eq(again->incarnation, run.instance->incarnation);
    cr_assert_eq(again->record_count, 2);
    cr_assert_str_eq(blob_data(again->records[0].data), "first");
    cr_assert_str_eq(blob_data(again->records[1].entry), "{}");
    cr_assert_str_eq(blob_data(again->variables[0].value), "value");
    cr_assert_str_eq(blob_data(again->mail[0].data), "data");
    cr_assert_str_eq(again->mail[0].sender, "tester");
    cr_assert_not(again->crashed);
}

Test(running, payloads_and_names_come_back_byte_for_byte)
{
    static const char raw[] = "\0\xff\xfe 1234567890123456789";
    const char *id = "0123'); DROP TABLE instances; -- é";
    struct run run = start_and_load(id, "w");
    struct store_op *finish = save_op(&run, INSTANCE_FAILED, RELEASE_UNLOAD);
    finish->save.standing.result = blob_copy(raw, sizeof raw);
    finish->save.standing.reason = memory_string("bad \xff");
    must(finish);
    cr_assert(blob_equal(must(result_op(id))->show.result, finish->save.standing.result));
    assert_field(id, "reason", "bad \\xff");
    must(start_op("007", ""));
    cr_assert(must(start_op("7", ""))->start.created);
}

Test(running, claims_take_the_oldest_at_their_own_address)
{
    struct store_op *other = store_op_new(STORE_START);
    other->start.start = start_of("other", "elsewhere", "");
    must(other);
    struct run sleeper = start_and_load("timer", "w");
    must(wait_op(&sleeper, NULL, EPOCH + 5));
    must(start_op("early", ""));
    pass(10);
    must(start_op("late", ""));

    const struct store_op *claim = must(claim_op("w", 2));
    cr_assert_str_eq(run_of(claim, 0).instance->id, "early");
    cr_assert_str_eq(run_of(claim, 1).instance->id, "timer");
    cr_assert(claim->claim.more);
    claim = must(claim_op("w", 2));
    cr_assert_eq(claim->claim.loaded_count, 1);
    cr_assert_not(claim->claim.more);
}

Test(running, a_claim_stops_early_once_it_has_loaded_32_mib)
{
    char *data;
    struct blob *large = blob_reserve(LIMIT_PAYLOAD_BYTES, &data);
    memset(data, 'x', LIMIT_PAYLOAD_BYTES);
    for (char id[] = "a"; id[0] < 'd'; id[0]++) {
        struct store_op *op = store_op_new(STORE_START);
        op->start.start = (struct start){memory_string(id), address_of("job"), blob_ref(large)};
        must(op);
    }
    must(owner_op("w", "job"));
    const struct store_op *claim = must(claim_op("w", 10));
    cr_assert_eq(claim->claim.loaded_count, 2);
    cr_assert(claim->claim.more);
    cr_assert(blob_equal(run_of(claim, 1).instance->input, large));
    blob_unref(large);
}

Test(running, a_timer_makes_it_runnable_on_time_and_not_before)
{
    int64_t due = EPOCH + DAY * 365 * 300;
    struct run run = start_and_load("a", "w");
    cr_assert_eq(must(wait_op(&run, NULL, due))->notices[0].due, due);
    wall_now = due - 1;
    cr_assert_eq(detect()->demands[0].next_due, due);
    const struct store_claim *early = &must(claim_op("w", 1))->claim;
    cr_assert(early->loaded_count == 0 && early->next_due == due);
    pass(1);
    cr_assert_eq(runnable(), 1);
    cr_assert_eq(load("w").loaded->fence, 2);
    cr_assert_eq(detect()->demand_count, 0);
}

Test(running, a_delayed_start_keeps_its_time_through_messages_and_a_suspension)
{
    struct store_op *start = start_op("a", "");
    start->start.start.not_before = EPOCH + DAY;
    must(start);
    must(send_op("a", "go", ""));
    must(command_op(COMMAND_SUSPEND, "a"));
    must(command_op(COMMAND_RESUME, "a"));
    cr_assert_eq(runnable(), 0);
    pass(DAY);
    cr_assert_eq(runnable(), 1);
}

Test(running, setting_the_clock_back_delays_no_runnable_instance_and_loses_no_timer)
{
    struct run run = start_and_load("timer", "w");
    must(wait_op(&run, NULL, EPOCH + 1000));
    must(start_op("ready", ""));
    wall_now -= DAY;
    cr_assert_eq(runnable(), 1);
    cr_assert_str_eq(load("w").instance->id, "ready");
    wall_now += DAY + 1000;
    cr_assert_str_eq(load("w").instance->id, "timer");
}

Test(running, a_repeated_save_changes_nothing)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, "kept"));
    run.serial--;
    must(step_op(&run, 1, "repeated"));
    must(finish_op(&run, "kept"));
    run.serial--;
    cr_assert_eq(must(finish_op(&run, "repeated"))->notices[0].status, INSTANCE_COMPLETED);
    cr_assert_str_eq(blob_data(history("a")->records[0].data), "kept");
    cr_assert_str_eq(blob_data(must(result_op("a"))->show.result), "kept");
}

Test(running, starting_over_empties_the_journal_and_keeps_the_rest)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, "old"));
    must(send_op("a", "later", ""));
    must(command_op(COMMAND_WAKE, "a"));
    struct store_op *save = save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    *APPEND(save->save.changes.variables, save->save.changes.variable_count) =
        (struct variable){memory_string("v"), bytes("value")};
    save->save.standing.starts_over = true;
    save->save.standing.input = bytes("next");
    save->save.address.service[1] = '2';
    must(save);

    cr_assert_eq(must(claim_op("w", 1))->claim.loaded_count, 0);
    struct store_op *owner = owner_op("w2", "job");
    owner->add_owner.address.service[1] = '2';
    must(owner);
    const struct instance *again = load("w2").instance;
    cr_assert_str_neq(again->incarnation, run.instance->incarnation);
    cr_assert_str_eq(blob_data(again->input), "next");
    cr_assert(again->record_count == 0 && again->variable_count == 1 && again->mail_count == 1);
    cr_assert_not(must(start_op("a", "input"))->start.created);
}

Test(running, a_generic_host_may_name_only_spawn_and_fork)
{
    const struct {
        const char *type, *activation;
        enum error_code code;
    } cases[] = {{"*", "fork", ERROR_NONE},
                 {"*", "container", ERROR_ACTIVATION},
                 {"job", "fork", ERROR_ACTIVATION}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct store_op *op = store_op_new(STORE_REGISTER_HOST);
        op->register_host.type = memory_string(cases[i].type);
        op->register_host.activations = json_pack("[s,s]", "spawn", cases[i].activation);
        cr_assert_eq(outcome(op), cases[i].code);
    }
}
