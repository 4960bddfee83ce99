#include "tests/unit/store/fixture.h"

TestSuite(rounds, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *round_op(int64_t round)
{
    struct store_op *op = store_op_new(STORE_HISTORY);
    op->history = (struct store_history){.id = memory_string("a"), .round = round, .limit = 10};
    return op;
}

static void play_round(const char *output, const char *next_input, int keep)
{
    struct run run = load("w");
    cr_assert_eq(run.instance->record_count, 0);
    must(step_op(&run, 1, output));
    struct store_op *save = save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    save->save.standing.starts_over = true;
    save->save.standing.input = bytes(next_input);
    save->save.keep_rounds = keep;
    must(save);
}

Test(rounds, the_last_are_kept_apart_each_with_its_input)
{
    must(start_op("a", "1"));
    play_round("first", "2", 2);
    play_round("second", "3", 2);
    play_round("third", "4", 2);
    assert_field("a", "round", "4");
    cr_assert_eq(outcome(round_op(1)), ERROR_NOT_FOUND);
    const struct store_history *second = &must(round_op(2))->history;
    cr_assert(second->record_count == 1 && second->records[0].number == 1 && !second->more);
    cr_assert_str_eq(blob_data(second->records[0].data), "second");
    cr_assert_str_eq(blob_data(second->input.head), "2");
    cr_assert_eq(history("a")->record_count, 0);
    play_round("fourth", "5", 0);
    for (int round = 1; round <= 4; round++)
        cr_assert_eq(outcome(round_op(round)), ERROR_NOT_FOUND);
}

static struct store_op *rerun_op(const struct run *original, int64_t fence)
{
    struct store_op *op = store_op_new(STORE_RERUN);
    op->rerun = (struct store_rerun){
        .id = memory_string("a"),
        .from = memory_string("step"),
        .row = original->loaded->row,
        .fence = fence,
        .start = start_of("job", "b", ""),
        .rewind.step = memory_string("step"),
    };
    *APPEND(op->rerun.rewind.records, op->rerun.rewind.record_count) =
        (struct rewind_record){bytes("{}"), 2};
    return op;
}

Test(rounds, a_rerun_copies_from_the_last_and_only_if_the_original_has_not_run_since)
{
    must(start_op("a", "1"));
    play_round("first", "2", 2);
    struct run run = load("w");
    must(step_op(&run, 1, "dropped"));
    must(step_op(&run, 2, "copied"));
    int64_t fence = run.loaded->fence;
    cr_assert_eq(outcome(rerun_op(&run, fence)), ERROR_CONFLICT);
    must(finish_op(&run, ""));
    cr_assert_eq(outcome(rerun_op(&run, fence - 1)), ERROR_CONFLICT);
    cr_assert(must(rerun_op(&run, fence))->rerun.created);
    cr_assert_not(must(rerun_op(&run, fence))->rerun.created);

    const struct instance *copy = load("w").instance;
    cr_assert_str_eq(blob_data(copy->input), "2");
    cr_assert_str_neq(copy->incarnation, run.instance->incarnation);
    cr_assert(copy->record_count == 1 && copy->records[0].number == 1);
    cr_assert_str_eq(blob_data(copy->records[0].data), "copied");
}
