/* What a load leaves in the store, and how a run gets it later. */
#include "tests/unit/store/fixture.h"

#include <string.h>

#define LARGE 600000

static char large[LARGE + 1];

static void setup(void)
{
    memset(large, 'x', LARGE);
    fixture_setup();
}

TestSuite(fetch, .init = setup, .fini = fixture_teardown);

static void send_many(const char *name, int count)
{
    for (int i = 0; i < count; i++)
        submit(send_op("a", name, "small"));
    must(store_op_new(STORE_PROBE));
}

static const struct supply *supplied(const struct run *run, struct want want)
{
    return &must(fetch_op(run, want))->fetch.supplies[0];
}

Test(fetch, a_load_has_the_first_messages_and_all_other_mail_and_the_rest_come_by_name)
{
    must(start_op("a", ""));
    send_many("early", 40);
    send_many("late", 5);
    must(command_op(COMMAND_WAKE, "a"));
    struct run run = load("w");
    cr_assert_eq(run.instance->mail_count, 17);
    cr_assert_eq(run.instance->mail[16].kind, MAIL_WAKE);
    cr_assert_eq(run.instance->messages_through, 16);
    cr_assert_eq(run.instance->messages_left_through, 46);

    send_many("late", 1);
    struct want want = {WANT_MESSAGES, "late", .number = 16, .through = 46, .limit = 3};
    const struct supply *page = supplied(&run, want);
    cr_assert(page->message_count == 3 && page->messages[0].number == 41 && page->through == 43);
    want.number = page->through;
    page = supplied(&run, want);
    cr_assert(page->message_count == 2 && page->through == 46);
    cr_assert_str_eq(blob_data(page->messages[1].data), "small");

    must(drop_op("w"));
    cr_assert_eq(outcome(fetch_op(&run, want)), ERROR_OWNERSHIP_LOST);
}

Test(fetch, large_messages_come_one_at_a_time)
{
    must(start_op("a", ""));
    for (int i = 0; i < 3; i++)
        must(send_op("a", "m", large));
    struct run run = load("w");
    cr_assert(run.instance->mail_count == 0 && run.instance->largest_left == LARGE);
    const struct supply *page =
        supplied(&run, (struct want){WANT_MESSAGES, "m", .through = 3, .limit = 100});
    cr_assert(page->message_count == 1 && page->through == 1);
    cr_assert_eq(blob_size(page->messages[0].data), LARGE);
}

Test(fetch, new_mail_comes_in_pages)
{
    struct run run = start_and_load("a", "w");
    send_many("m", 300);
    must(send_op("a", "m", large));
    must(send_op("a", "m", large));
    const size_t pages[] = {256, 45, 1};
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        const struct store_signals *signals = &must(signals_op(&run))->signals;
        cr_assert_eq(signals->mail_count, pages[i]);
        cr_assert_eq(signals->mail[0].number, run.signal + 1);
        cr_assert_eq(signals->more, i < 2);
        run.signal = signals->signal;
    }
}

Test(fetch, large_records_and_variables_stay_whole_until_they_are_wanted)
{
    struct run run = start_and_load("a", "w");
    struct store_op *save = step_op(&run, 1, large);
    struct changes *changes = &save->save.changes;
    *APPEND(changes->variables, changes->variable_count) =
        (struct variable){strdup("v"), bytes(large)};
    must(save);
    must(drop_op("w"));

    struct store_op *claim = claim_as("x", 1);
    cr_assert_lt(store_op_bytes(claim), 1000);
    run = run_of(claim, 0);
    cr_assert(run.instance->variables_left && run.instance->records[0].left_bytes == LARGE);
    save = save_op(&run, INSTANCE_EXECUTING, RELEASE_NONE);
    *APPEND(save->save.changes.records, save->save.changes.record_count) =
        (struct record){1, bytes("{}"), .left_bytes = LARGE};
    must(save);
    cr_assert_eq(blob_size(supplied(&run, (struct want){WANT_RECORD, .number = 1})->data), LARGE);
    cr_assert_eq(blob_size(supplied(&run, (struct want){WANT_VARIABLE, .name = "v"})->data), LARGE);
    cr_assert_not(supplied(&run, (struct want){WANT_VARIABLE, .name = "u"})->found);

    struct store_op *peek = store_op_new(STORE_PEEK);
    peek->peek.id = strdup("a");
    const struct instance *whole = &must(peek)->peek.instances[0].instance;
    cr_assert_str_eq(blob_data(whole->records[0].entry), "{}");
    cr_assert_eq(blob_size(whole->records[0].data), LARGE);
    cr_assert_eq(blob_size(whole->variables[0].value), LARGE);
}

Test(fetch, any_message_wakes_an_instance_that_waits_for_more_than_it_names)
{
    struct run run = start_and_load("a", "w");
    struct store_op *wait = wait_op(&run, "named", NEVER);
    wait->save.standing.others_awaited = 5;
    must(wait);
    assert_field("a", "waiting_for", "[\"named\"]");
    assert_field("a", "waiting_count", "6");
    must(send_op("a", "unnamed", ""));
    assert_status("a", "executing");
}
