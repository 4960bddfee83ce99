/* Fences, leases and crashes. */
#include "tests/unit/store/fixture.h"

#include <stdio.h>
#include <string.h>

TestSuite(ownership, .init = fixture_setup, .fini = fixture_teardown);

static const char *reclaim(struct store *by)
{
    struct store *usual = store;
    store = by;
    const char *ids = text_of(must(store_op_new(STORE_RECLAIM))->reclaim.instances);
    store = usual;
    return ids;
}

static const char *renew(void)
{
    return text_of(must(store_op_new(STORE_RENEW))->renew.owners);
}

Test(ownership, a_save_needs_both_the_owner_and_the_fence)
{
    struct run first = start_and_load("a", "w");
    must(owner_op("other", "job"));
    struct run impostor = first;
    impostor.owner = "other";
    cr_assert_eq(outcome(step_op(&impostor, 1, "")), ERROR_OWNERSHIP_LOST);

    must(save_op(&first, INSTANCE_EXECUTING, RELEASE_UNLOAD));
    cr_assert_eq(outcome(step_op(&first, 1, "")), ERROR_OWNERSHIP_LOST);
    load("w");
    cr_assert_eq(outcome(step_op(&first, 1, "")), ERROR_OWNERSHIP_LOST);
    cr_assert_eq(outcome(signals_op(&first)), ERROR_OWNERSHIP_LOST);
    cr_assert_eq(history("a")->record_count, 0);
}

Test(ownership, two_machines_that_claim_at_once_never_get_the_same_instance)
{
    enum {
        INSTANCES = 200
    };
    struct store *machines[] = {store, open_as("beta")};
    const char *owners[] = {"wa", "wb"};
    char id[16];
    for (int i = 0; i < INSTANCES; i++) {
        snprintf(id, sizeof id, "%d", i);
        submit(start_op(id, ""));
    }
    for (int m = 0; m < 2; m++) {
        store = machines[m];
        must(owner_op(owners[m], "job"));
    }
    int times[INSTANCES] = {0};
    for (int round = 0; round < INSTANCES / 10; round++) {
        struct store_op *claims[2];
        for (int m = 0; m < 2; m++) {
            store_submit(machines[m], claims[m] = claim_op(owners[m], 5));
            store_flush(machines[m]);
        }
        for (int m = 0; m < 2; m++) {
            store = machines[m];
            for (size_t i = 0; i < 5; i++)
                times[atoi(run_of(await(claims[m]), i).instance->id)]++;
        }
    }
    for (int i = 0; i < INSTANCES; i++)
        cr_assert_eq(times[i], 1);
}

Test(ownership, a_step_that_lasts_ten_leases_keeps_its_instance)
{
    struct store *beta = open_as("beta");
    struct run run = start_and_load("a", "w");
    for (int i = 0; i < 20; i++) {
        pass(LEASE / 2);
        cr_assert_str_eq(reclaim(beta), "[]");
        cr_assert_str_eq(renew(), "{\"w\":true}");
    }
    must(finish_op(&run, ""));
    assert_field("a", "fence", "1");
}

Test(ownership, an_expired_owner_can_renew_until_another_host_reclaims_it)
{
    struct store *beta = open_as("beta");
    start_and_load("a", "w");
    pass(2 * LEASE);
    cr_assert_str_eq(reclaim(store), "[]");
    cr_assert_str_eq(renew(), "{\"w\":true}");
    cr_assert_str_eq(reclaim(beta), "[]");
}

Test(ownership, a_machine_that_returns_after_its_lease_is_refused_and_goes_on)
{
    struct run stale = start_and_load("a", "w");
    pass(LEASE);
    cr_assert_str_eq(reclaim(open_as("beta")), "[\"a\"]");
    cr_assert_eq(outcome(step_op(&stale, 1, "")), ERROR_OWNERSHIP_LOST);
    cr_assert_eq(outcome(claim_op("w", 1)), ERROR_OWNERSHIP_LOST);
    cr_assert_str_eq(renew(), "{}");
    struct run fresh = load("w2");
    cr_assert(fresh.instance->crashed);
    must(finish_op(&fresh, ""));
}

Test(ownership, an_instance_that_completes_after_its_expiry_was_seen_stays_completed)
{
    struct store *alpha = store;
    struct run run = start_and_load("a", "w");
    struct store *beta = store = open_as("beta");
    cr_assert_eq(detect()->next_expiry, LEASE);
    pass(LEASE + 1);
    cr_assert_eq(detect()->next_expiry, 0);
    store = alpha;
    cr_assert_eq(detect()->next_expiry, NEVER);
    must(finish_op(&run, ""));
    cr_assert_str_eq(reclaim(beta), "[]");
    assert_status("a", "completed");
}

Test(ownership, the_wall_clock_neither_ends_nor_extends_a_lease)
{
    struct store *beta = open_as("beta");
    start_and_load("a", "w");
    wall_now += DAY;
    cr_assert_str_eq(reclaim(beta), "[]");
    wall_now -= 2 * DAY;
    pass(LEASE);
    cr_assert_str_eq(reclaim(beta), "[\"a\"]");
}

Test(ownership, a_restarted_daemon_finds_its_machines_owners_and_does_not_renew_them)
{
    start_and_load("a", "w");
    close_store();
    store = open_as("beta");
    must(owner_op("elsewhere", "job"));
    store = open_as("alpha");
    cr_assert_str_eq(text_of(must(store_op_new(STORE_OWNERS))->owners.owners),
                     "{\"w\":\"process of w\"}");
    cr_assert_str_eq(renew(), "{}");
    cr_assert_eq(detect()->held_count, 0);
    must(drop_op("w"));
    must(drop_op("w"));
    cr_assert_eq(runnable(), 1);
}

Test(ownership, an_idle_instance_of_a_dead_owner_just_goes_on_waiting)
{
    struct run run = start_and_load("a", "w");
    struct store_op *save = wait_op(&run, "go", EPOCH + 500);
    save->save.release = RELEASE_NONE;
    must(save);
    cr_assert_eq(detect()->demand_count, 0);
    must(drop_op("w"));
    assert_status("a", "idle");
    assert_field("a", "attempts", "0");
    cr_assert_eq(detect()->demands[0].next_due, EPOCH + 500);
}

Test(ownership, one_that_kills_its_worker_backs_off_and_is_suspended_without_its_neighbour)
{
    must(start_op("poison", ""));
    must(start_op("neighbour", ""));
    for (int crash = 1; crash <= 2; crash++) {
        cr_assert_eq(runnable(), 2);
        must(owner_op("w", "job"));
        must(claim_op("w", 2));
        must(drop_op("w"));
    }
    int64_t gap = 0;
    for (int crash = 3; crash <= MAX_ATTEMPTS; crash++) {
        const struct store_demand *demand = &detect()->demands[0];
        cr_assert(demand->runnable == 0 && demand->apart == 0);
        cr_assert_gt(demand->next_due - wall_now, gap);
        gap = demand->next_due - wall_now;
        pass(DAY);
        cr_assert_eq(runnable(), 0);
        for (int left = detect()->demands[0].apart; left > 0; left--) {
            struct run run = load_apart("w");
            must(strcmp(run.instance->id, "poison") != 0 ? finish_op(&run, "") : drop_op("w"));
        }
    }
    assert_status("neighbour", "completed");
    assert_field("poison", "suspension", "crashes");
    assert_field("poison", "reason", "crashed 4 times without progress: killed by SIGSEGV");
    must(command_op(COMMAND_RESUME, "poison"));
    assert_field("poison", "attempts", "0");
}

Test(ownership, those_that_shared_the_last_crash_are_tried_apart_first)
{
    must(start_op("a", ""));
    must(start_op("b", ""));
    struct store_op *owner = owner_op("w", "job");
    owner->add_owner.max_attempts = 1;
    must(owner);
    must(claim_op("w", 2));
    must(drop_op("w"));
    cr_assert_eq(detect()->demands[0].apart, 2);
}

Test(ownership, only_a_new_or_changed_record_is_progress)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, "same"));
    assert_field("a", "attempts", "0");
    must(drop_op("w"));
    run = load("w");
    must(step_op(&run, 1, "same"));
    assert_field("a", "attempts", "1");
    must(step_op(&run, 1, "changed"));
    assert_field("a", "attempts", "0");
}

Test(ownership, a_run_that_rouse_cuts_off_costs_no_attempt)
{
    struct run run = start_and_load("a", "w");
    must(save_op(&run, INSTANCE_COMPLETED, RELEASE_BLAMELESS));
    cr_assert(load("w").instance->crashed);
    struct store_op *drop = drop_op("w");
    drop->drop_owner.blameless = true;
    must(drop);
    assert_field("a", "attempts", "0");
    cr_assert_eq(runnable(), 1);
}

Test(ownership, a_run_that_crashes_by_itself_is_suspended_in_the_end)
{
    must(start_op("a", ""));
    for (int crash = 1; crash <= MAX_ATTEMPTS; crash++) {
        struct run run = load("w");
        struct store_op *save = save_op(&run, INSTANCE_EXECUTING, RELEASE_CRASH);
        save->save.crash = memory_string("killed");
        must(save);
        cr_assert_eq(runnable(), crash == 1);
        pass(DAY);
    }
    assert_field("a", "suspension", "crashes");
}

Test(ownership, a_crash_is_remembered_until_the_instance_is_idle)
{
    start_and_load("a", "w");
    must(drop_op("w"));
    struct run run = load("w");
    must(save_op(&run, INSTANCE_EXECUTING, RELEASE_UNLOAD));
    run = load("w");
    cr_assert(run.instance->crashed);
    must(wait_op(&run, NULL, EPOCH));
    cr_assert_not(load("w").instance->crashed);
}
