/* Commits that take place but are reported as failed. */
#include "tests/unit/store/backend.h"
#include "tests/unit/store/fixture.h"

static bool (*real_commit)(struct driver *driver);
static _Atomic bool lose_next;

static bool commit(struct driver *driver)
{
    if (!real_commit(driver))
        return false;
    if (!lose_next)
        return true;
    lose_next = false;
    return error_set(&driver->trouble, ERROR_UNAVAILABLE, "the answer was lost");
}

static struct driver *lossy_driver(const struct store_options *options)
{
    struct driver *driver = backend_driver(options);
    real_commit = driver->commit;
    driver->commit = commit;
    return driver;
}

static void setup(void)
{
    fixture_prepare();
    struct store_options options = options_for("alpha");
    options.driver = lossy_driver;
    store = open_with(options);
}

TestSuite(doubt, .init = setup, .fini = fixture_teardown);

static struct store_op *twice(struct store_op *op)
{
    lose_next = true;
    return must(op);
}

Test(doubt, a_repeated_claim_gets_the_same_instances_and_no_others)
{
    start_and_load("earlier", "w");
    must(start_op("a", ""));
    must(start_op("b", ""));
    twice(owner_op("w", "job"));
    const struct store_op *claim = twice(claim_op("w", 1));
    cr_assert(claim->claim.loaded_count == 1 && claim->claim.more);
    cr_assert_str_eq(run_of(claim, 0).instance->id, "a");
    assert_field("a", "fence", "1");
    assert_field("b", "fence", "0");
}

Test(doubt, a_repeated_claim_of_a_new_host_does_not_get_what_the_old_host_claimed)
{
    start_many("a", 20, 0, 0);
    close_store();
    store = open_as("alpha");
    must(owner_op("w", "job"));
    must(claim_op("w", 1));
    struct store_options options = options_for("alpha");
    options.driver = lossy_driver;
    store = open_with(options);
    twice(adopt_op("w"));
    cr_assert_str_eq(ids_of(twice(claim_op("w", 1))), "a1");
}

Test(doubt, a_repeated_save_sends_its_message_once)
{
    struct run run = start_and_load("a", "w");
    must(start_op("b", ""));
    struct store_op *save = finish_op(&run, "");
    struct action_list *list =
        APPEND(save->save.changes.action_lists, save->save.changes.action_list_count);
    *APPEND(list->actions, list->action_count) =
        (struct action){ACTION_SEND, .send = send_of("b", "go", "")};
    twice(save);
    assert_field("b", "unread", "1");
    assert_status("a", "completed");
}

Test(doubt, a_client_is_told_that_the_store_is_unavailable_and_may_ask_again)
{
    lose_next = true;
    const struct store_op *start = attempt(start_op("a", ""));
    cr_assert_eq(start->error.code, ERROR_UNAVAILABLE);
    cr_assert(!start->start.created && start->notice_count == 0);
    must(start_op("a", ""));
    cr_assert_eq(runnable(), 1);
}

Test(doubt, a_repeated_claim_and_finish_count_against_the_caps_once)
{
    must(caps_op((struct store_caps){.max_instances = 2, .rate_count = 4, .rate_interval = DAY}));
    start_many("a", 9, 0, 0);
    must(owner_op("w", "job"));
    struct run run = run_of(twice(claim_op("w", 1)), 0);
    twice(finish_op(&run, ""));
    assert_claims("w", 10, "a1 a2");
}
