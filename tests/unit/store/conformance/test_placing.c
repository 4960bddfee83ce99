/* Where and in what order instances run: priority, pins and moves. */
#include "tests/unit/store/fixture.h"

TestSuite(placing, .init = fixture_setup, .fini = fixture_teardown);

Test(placing, claims_go_by_priority_and_then_by_age)
{
    start_many("low", 1, -5, 0);
    start_many("timer", 1, 0, EPOCH + 15);
    start_many("high-timer", 1, 7, EPOCH + 20);
    start_many("low-timer", 1, -1, EPOCH + 1);
    start_many("future", 1, 9, EPOCH + DAY);
    pass(10);
    start_many("plain", 2, 0, 0);
    start_many("high", 1, 7, 0);
    pass(10);
    start_many("top", 1, 8, 0);
    cr_assert_eq(runnable(), 8);
    assert_claims("w", 2, "top0 high0");
    assert_claims("w", 10, "high-timer0 plain0 plain1 timer0 low-timer0 low0");
    cr_assert_eq(detect()->demands[0].next_due, EPOCH + DAY);
    assert_field("low0", "priority", "-5");
}

Test(placing, a_priority_lasts_through_waits_and_crashes)
{
    start_many("high", 1, 1, 0);
    start_many("plain", 3, 0, 0);
    struct run run = load("w");
    pass(10);
    must(wait_op(&run, "go", EPOCH + DAY));
    must(send_op("high0", "go", ""));
    assert_claims("w", 1, "high0");
    must(drop_op("w"));
    assert_claims("x", 1, "high0");
}

Test(placing, a_flood_of_timers_is_sorted_in_batches_before_any_is_claimed)
{
    start_many("low", 2500, -1, EPOCH + 1);
    start_many("high", 1, 1, EPOCH + 2);
    pass(2);
    const struct store_op *claim = claim_as("w", 2);
    for (int tries = 0; claim->claim.loaded_count == 0; tries++) {
        cr_assert(claim->claim.more && tries < 10);
        claim = claim_as("w", 2);
    }
    cr_assert_str_eq(ids_of(claim), "high0 low0");
}

static size_t listed(bool activatable)
{
    struct store_op *op = store_op_new(STORE_LIST);
    op->list = (struct store_list){.runnable = true, .activatable = activatable, .limit = 10};
    return json_array_size(must(op)->list.instances);
}

Test(placing, a_pinned_instance_runs_only_on_its_machine_and_keeps_its_folder)
{
    struct run run = start_and_load("a", "w");
    cr_assert_null(run.instance->folder);
    must(pin_op(&run, "first"));
    must(pin_op(&run, "second"));
    struct store_op *over = save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    over->save.standing.starts_over = true;
    must(over);
    run = load("w");
    must(wait_op(&run, "go", EPOCH + 5));
    assert_field("a", "pinned_to", "alpha");

    struct store *alpha = store;
    store = open_as("beta");
    cr_assert_eq(detect()->demands[0].next_due, NEVER);
    pass(5);
    cr_assert(listed(false) == 1 && listed(true) == 0);
    cr_assert_eq(must(send_op("a", "go", ""))->notices[0].due, NEVER);
    cr_assert_eq(runnable(), 0);
    must(start_op("b", ""));
    assert_claims("x", 10, "b");

    store = alpha;
    cr_assert_eq(runnable(), 1);
    cr_assert_str_eq(load("w").instance->folder, "first");
}

static const char *folders(void)
{
    const json_t *found = must(store_op_new(STORE_FOLDERS))->folders.folders;
    cr_assert_eq(detect()->folders, json_object_size(found) > 0);
    return text_of(found);
}

static void forget(const char *name)
{
    struct store_op *op = store_op_new(STORE_FORGET_FOLDER);
    op->forget_folder.name = memory_string(name);
    must(op);
}

Test(placing, a_folder_is_listed_on_its_machine_from_completion_until_it_is_forgotten)
{
    struct run run = start_and_load("a", "w");
    must(pin_op(&run, "f"));
    forget("f");
    cr_assert_str_eq(folders(), "{}");
    cr_assert(must(finish_op(&run, ""))->notices[0].folder);
    cr_assert_str_eq(folders(), "{\"f\":\"job\"}");

    struct store *alpha = store;
    store = open_as("beta");
    cr_assert_str_eq(folders(), "{}");
    forget("f");
    store = alpha;
    cr_assert_str_eq(folders(), "{\"f\":\"job\"}");
    forget("f");
    must(command_op(COMMAND_DELETE, "a"));
    cr_assert_str_eq(folders(), "{}");
}

Test(placing, a_failed_instance_keeps_its_folder_until_it_is_deleted)
{
    struct run run = start_and_load("a", "w");
    must(pin_op(&run, "f"));
    must(save_op(&run, INSTANCE_FAILED, RELEASE_UNLOAD));
    cr_assert_str_eq(folders(), "{}");
    cr_assert(must(command_op(COMMAND_DELETE, "a"))->notices[0].folder);
    cr_assert_str_eq(folders(), "{\"f\":\"job\"}");
}

static const char *service_of(const char *id)
{
    const json_t *shown = must(show_op(id))->show.description;
    return text_of(json_object_get(json_object_get(shown, "address"), "service"));
}

Test(placing, an_unlocked_instance_moves_at_once_and_a_loaded_one_when_it_is_unlocked)
{
    struct run run = start_and_load("loaded", "w");
    must(start_op("queued", ""));
    const struct store_op *move = must(move_op("queued", "v2"));
    cr_assert_eq(move->move.moved, 1);
    cr_assert_str_eq(move->notices[0].address.service, "v2");
    assert_claims("w", 10, "");

    cr_assert_eq(must(move_op("loaded", "v2"))->move.moved, 1);
    cr_assert_eq(must(move_op("loaded", "v2"))->move.moved, 0);
    must(step_op(&run, 1, ""));
    cr_assert_str_eq(service_of("loaded"), "v1");
    must(drop_op("w"));
    cr_assert_str_eq(service_of("loaded"), "v2");
}

Test(placing, a_move_back_before_the_unlock_undoes_the_first)
{
    struct run run = start_and_load("a", "w");
    must(move_op(NULL, "v2"));
    cr_assert_eq(must(move_op(NULL, "v1"))->move.moved, 1);
    must(wait_op(&run, "go", NEVER));
    cr_assert_str_eq(service_of("a"), "v1");
}

Test(placing, a_type_moves_in_batches_without_its_finished_instances)
{
    start_many("a", 1500, 0, 0);
    claim_as("w", 3);
    must(command_op(COMMAND_TERMINATE, "a10"));
    must(command_op(COMMAND_SUSPEND, "a11"));
    const struct store_move *first = &must(move_op(NULL, "v2"))->move;
    const struct store_move *second = &must(move_op(NULL, "v2"))->move;
    cr_assert(first->more && !second->more);
    cr_assert_eq(first->moved + second->moved, 1499);
    cr_assert_str_eq(service_of("a10"), "v1");
    cr_assert_str_eq(service_of("a11"), "v2");
}

Test(placing, a_move_is_refused_for_the_missing_the_finished_and_another_type)
{
    cr_assert_eq(outcome(move_op("a", "v2")), ERROR_NOT_FOUND);
    struct store_op *other = store_op_new(STORE_START);
    other->start.start = start_of("other", "a", "");
    must(other);
    cr_assert_eq(outcome(move_op("a", "v2")), ERROR_CONFLICT);
    must(start_op("b", ""));
    must(command_op(COMMAND_TERMINATE, "b"));
    cr_assert_eq(outcome(move_op("b", "v2")), ERROR_CONFLICT);
}
