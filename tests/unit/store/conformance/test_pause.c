/* Pausing a type, over several machines. */
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(pauses, .init = fixture_setup, .fini = fixture_teardown);

static struct store_op *pause_op(const char *type, bool off)
{
    struct store_op *op = store_op_new(STORE_PAUSE);
    op->pause = (struct store_pause){.type = memory_string(type), .off = off};
    return op;
}

Test(pauses, no_machine_claims_until_the_pause_ends_and_mail_is_kept)
{
    struct run run = start_and_load("begun", "w");
    must(wait_op(&run, "go", NEVER));
    cr_assert(must(pause_op("job", false))->pause.changed);
    cr_assert_not(must(pause_op("job", false))->pause.changed);
    must(send_op("begun", "go", ""));
    pass(10);
    must(start_op("new", ""));
    assert_field("new", "paused", "true");
    assert_field("new", "held_by_cap", "null");

    store = open_as("beta");
    must(caps_op((struct store_caps){.max_running = 5}));
    cr_assert_eq(runnable(), 0);
    assert_claims("x", 10, "");
    const struct store_op *ended = must(pause_op("job", true));
    cr_assert_str_eq(ended->notices[0].id, "begun");
    assert_claims("x", 10, "begun new");
}

Test(pauses, loaded_ones_are_asked_to_unload_and_new_ones_can_be_cancelled)
{
    struct run run = start_and_load("loaded", "w");
    must(start_op("new", ""));
    must(pause_op("job", false));
    cr_assert(must(signals_op(&run))->signals.unload);
    must(command_op(COMMAND_CANCEL, "new"));
    assert_status("new", "cancelled");
}

Test(pauses, other_types_go_on_and_an_unknown_one_is_refused)
{
    cr_assert_eq(outcome(pause_op("other", false)), ERROR_NOT_FOUND);
    struct store_op *declared = pause_op("other", false);
    declared->pause.declared = true;
    must(declared);
    must(start_op("a", ""));
    assert_claims("w", 10, "a");
    cr_assert(must(pause_op("other", true))->pause.changed);
}
