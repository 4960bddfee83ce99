/* max_running, max_instances and rate, over several machines. */
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(caps, .init = fixture_setup, .fini = fixture_teardown);

#define CAP(...) must(caps_op((struct store_caps){__VA_ARGS__}))

/* The first instance that the operation says can be claimed now, or "". */
static const char *offered(const struct store_op *op)
{
    for (size_t i = 0; i < op->notice_count; i++)
        if (op->notices[i].due <= wall_now)
            return op->notices[i].id;
    return "";
}

Test(caps, max_running_holds_over_machines_and_an_end_offers_the_next)
{
    CAP(.max_running = 2);
    start_many("a", 5, 0, 0);
    cr_assert_eq(runnable(), 2);
    struct run first = load("w");

    struct store *alpha = store;
    store = open_as("beta");
    cr_assert_eq(runnable(), 1);
    const struct store_op *claim = claim_as("x", 10);
    cr_assert_str_eq(ids_of(claim), "a1");
    cr_assert_not(claim->claim.more);
    cr_assert_eq(runnable(), 0);
    cr_assert_str_eq(offered(must(start_op("late", ""))), "");
    assert_field("late", "held_by_cap", "max_running");

    store = alpha;
    assert_claims("w", 10, "");
    cr_assert_str_eq(offered(must(finish_op(&first, ""))), "a2");
    assert_claims("w", 10, "a2");
}

Test(caps, a_lost_worker_gives_its_places_back)
{
    CAP(.max_running = 2);
    start_many("a", 3, 0, 0);
    assert_claims("w", 10, "a0 a1");
    cr_assert_str_neq(offered(must(drop_op("w"))), "");
    cr_assert_eq(claim_as("x", 10)->claim.loaded_count, 2);
}

Test(caps, one_that_goes_idle_is_asked_to_make_way_only_under_max_running)
{
    struct run run = start_and_load("parent", "w");
    must(save_op(&run, INSTANCE_IDLE, RELEASE_NONE));
    cr_assert_not(must(signals_op(&run))->signals.unload);

    CAP(.max_running = 1);
    must(start_op("child", ""));
    const struct store_op *save = must(save_op(&run, INSTANCE_IDLE, RELEASE_NONE));
    cr_assert(save->notice_count == 1 && save->notices[0].locked);
    cr_assert(must(signals_op(&run))->signals.unload);
    assert_claims("w", 10, "");
    cr_assert_str_eq(offered(must(wait_op(&run, "go", NEVER))), "child");
    assert_claims("w", 10, "child");
}

Test(caps, under_max_instances_begun_ones_go_on_while_new_ones_queue)
{
    CAP(.max_instances = 1);
    start_many("a", 3, 0, 0);
    const struct store_op *claim = claim_as("w", 10);
    cr_assert_str_eq(ids_of(claim), "a0");
    cr_assert_not(claim->claim.more);
    struct run run = run_of(claim, 0);
    cr_assert_str_eq(offered(must(wait_op(&run, "go", NEVER))), "");
    cr_assert_eq(runnable(), 0);
    assert_field("a1", "held_by_cap", "max_instances");

    pass(10);
    start_many("urgent", 1, 9, 0);
    cr_assert_str_eq(offered(must(send_op("a0", "go", ""))), "a0");
    cr_assert_eq(runnable(), 1);
    run = load("w");
    cr_assert_str_eq(run.instance->id, "a0");
    cr_assert_str_eq(offered(must(finish_op(&run, ""))), "urgent0");
    assert_claims("w", 10, "urgent0");
}

Test(caps, one_claim_passes_over_new_ones_once_they_run_out_of_room)
{
    struct run run = start_and_load("begun", "w");
    must(wait_op(&run, "go", NEVER));
    CAP(.max_instances = 3);
    start_many("a", 20, 0, 0);
    pass(10);
    must(send_op("begun", "go", ""));
    cr_assert_eq(runnable(), 3);
    assert_claims("w", 5, "a0 a1 begun");
}

Test(caps, only_the_end_of_one_that_began_makes_room)
{
    CAP(.max_instances = 1);
    start_many("a", 4, 0, 0);
    struct run run = load("w");
    must(suspend_op(&run, SUSPENSION_ERROR));
    must(command_op(COMMAND_TERMINATE, "a1"));
    must(command_op(COMMAND_CANCEL, "a2"));
    assert_status("a2", "cancelled");
    cr_assert_eq(runnable(), 0);
    cr_assert_str_eq(offered(must(command_op(COMMAND_TERMINATE, "a0"))), "a3");
    must(command_op(COMMAND_DELETE, "a0"));
    must(start_op("b", ""));
    assert_claims("w", 10, "a3");
}

Test(caps, one_that_is_terminated_while_loaded_is_counted_out_once)
{
    CAP(.max_instances = 1);
    start_many("a", 3, 0, 0);
    struct run run = load("w");
    must(command_op(COMMAND_TERMINATE, "a0"));
    must(finish_op(&run, ""));
    assert_claims("w", 10, "a1");
}

Test(caps, a_rate_holds_in_every_window_and_says_when_it_opens)
{
    CAP(.rate_count = 3, .rate_interval = 1000);
    start_many("a", 9, 0, 0);
    assert_claims("w", 1, "a0");
    pass(600);
    const struct store_op *claim = claim_as("w", 10);
    cr_assert_str_eq(ids_of(claim), "a1 a2");
    cr_assert(!claim->claim.more && claim->claim.next_due == EPOCH + 1000);
    cr_assert_eq(must(start_op("late", ""))->notices[0].due, EPOCH + 1000);
    assert_field("late", "held_by_cap", "rate");

    store = open_as("beta");
    CAP(.rate_count = 3, .rate_interval = 1000);
    pass(399);
    cr_assert_eq(runnable(), 0);
    cr_assert_eq(detect()->demands[0].next_due, EPOCH + 1000);
    pass(1);
    assert_claims("x", 10, "a3");
    cr_assert_eq(detect()->demands[0].next_due, EPOCH + 1600);
    pass(DAY);
    assert_claims("x", 10, "a4 a5 a6");
}

Test(caps, a_rate_does_not_hold_back_one_that_has_begun)
{
    CAP(.rate_count = 1, .rate_interval = DAY);
    start_many("a", 2, 0, 0);
    struct run run = load("w");
    must(wait_op(&run, NULL, EPOCH + 5));
    pass(5);
    assert_claims("w", 10, "a0");
}

Test(caps, setting_the_clock_back_neither_frees_a_rate_nor_stops_it_for_long)
{
    CAP(.rate_count = 2, .rate_interval = 1000);
    start_many("a", 9, 0, 0);
    assert_claims("w", 1, "a0");
    wall_now -= 100;
    assert_claims("w", 10, "a1");
    assert_claims("w", 10, "");
    wall_now -= DAY;
    assert_claims("w", 10, "a2 a3");
    assert_claims("w", 10, "");
}

Test(caps, a_cap_covers_every_address_of_its_type_and_no_other_type)
{
    CAP(.max_running = 1);
    start_many("a", 2, 0, 0);
    must(move_op("a1", "v2"));
    struct run run = load("w");
    cr_assert_eq(runnable(), 0);
    struct store_op *other = store_op_new(STORE_START);
    other->start.start = start_of("other", "b", "");
    cr_assert_str_eq(offered(must(other)), "b");
    cr_assert_eq(runnable(), 1);
    const struct store_op *save = must(finish_op(&run, ""));
    cr_assert_str_eq(offered(save), "a1");
    cr_assert_str_eq(save->notices[save->notice_count - 1].address.service, "v2");
}

Test(caps, a_machine_replaces_its_own_caps_and_those_of_the_types_that_it_names)
{
    start_many("a", 5, 0, 0);
    CAP(.max_running = 1);
    struct store *alpha = store, *beta = store = open_as("beta");
    CAP(.type = "other");
    cr_assert_eq(runnable(), 1);
    CAP(.max_running = 3);
    store = alpha;
    cr_assert_eq(runnable(), 3);
    store = beta;
    CAP(.type = "other");
    cr_assert_eq(runnable(), 5);
    CAP(.max_instances = 2);
    store = alpha;
    CAP(.type = "job");
    cr_assert_eq(runnable(), 5);
}

/* Against a model of its own: whatever happens, the caps hold and all the work gets done. */
Test(caps, random_work_on_two_machines_stays_within_all_three_and_finishes)
{
    enum {
        TOTAL = 60,
        RUNNING = 3,
        INSTANCES = 5,
        RATE = 4,
        INTERVAL = 1000
    };
    struct store *machines[] = {store, open_as("beta")};
    const char *owners[] = {"w", "x"};
    CAP(.max_running = RUNNING, .max_instances = INSTANCES, .rate_count = RATE,
        .rate_interval = INTERVAL);
    start_many("a", TOTAL / 2, 0, 0);
    start_many("b", TOTAL / 2, 1, EPOCH + 3000);
    struct run runs[RUNNING];
    int64_t began[TOTAL];
    int running = 0, begun = 0, finished = 0;
    unsigned seed = 5;
    for (int round = 0; finished < TOTAL; round++) {
        cr_assert_lt(round, 2000, "stuck at %d finished", finished);
        pass(rand_r(&seed) % 200);
        int machine = rand_r(&seed) % 2;
        store = machines[machine];
        size_t promised = (size_t)runnable();
        const struct store_op *claim = claim_as(owners[machine], 10);
        cr_assert_eq(claim->claim.loaded_count, promised);
        for (size_t i = 0; i < promised; i++) {
            cr_assert_lt(running, RUNNING);
            runs[running++] = run_of(claim, i);
            if (claim->claim.loaded[i].fence > 1)
                continue;
            cr_assert_lt(begun - finished, INSTANCES);
            cr_assert(begun < RATE || wall_now - began[begun - RATE] >= INTERVAL);
            began[begun++] = wall_now;
        }
        while (running && rand_r(&seed) % 3) {
            struct run *run = &runs[--running];
            bool ends = rand_r(&seed) % 2;
            must(ends ? finish_op(run, "") : wait_op(run, NULL, wall_now + rand_r(&seed) % 900));
            finished += ends;
        }
    }
}
