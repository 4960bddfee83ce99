/* Locks that outlive their host or their lease: adoption, sole owners and pins. */
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(outliving, .init = fixture_setup, .fini = fixture_teardown);

static const struct store_reclaim *reclaim(bool force)
{
    struct store_op *op = store_op_new(STORE_RECLAIM);
    op->reclaim.force = force;
    return &must(op)->reclaim;
}

static void add_sole_owner(const char *owner)
{
    struct store_op *op = owner_op(owner, "job");
    op->add_owner.sole = true;
    must(op);
}

static int events_named(const char *id, const char *name)
{
    const json_t *events = history(id)->events;
    int count = 0;
    for (size_t i = 0; i < json_array_size(events); i++)
        count += strcmp(text_of(json_object_get(json_array_get(events, i), "event")), name) == 0;
    return count;
}

Test(outliving, a_new_host_adopts_the_runs_as_they_stand_and_goes_on_with_them)
{
    struct run run = start_and_load("a", "w");
    must(step_op(&run, 1, "first"));
    start_and_load("b", "w");
    must(command_op(COMMAND_TERMINATE, "b"));
    start_and_load("other", "v");
    close_store();
    pass(LEASE);
    store = open_as("alpha");

    const struct store_adopt *adopt = &must(adopt_op("w"))->adopt;
    cr_assert_eq(adopt->loaded_count, 2);
    const struct store_loaded *a = &adopt->loaded[adopt->loaded->row != run.loaded->row];
    cr_assert(a->fence == 1 && a->serial == 1 && a->instance.record_count == 1);
    assert_field("a", "attempts", "0");
    assert_field("b", "attempts", "1");
    assert_status("b", "terminated");
    cr_assert_eq(detect()->held_count, 2);
    cr_assert_str_eq(text_of(must(store_op_new(STORE_OWNERS))->owners.owners),
                     "{\"v\":\"process of v\",\"w\":\"new process of w\"}");

    struct store *here = store;
    store = open_as("beta");
    cr_assert_str_eq(text_of(reclaim(false)->instances), "[\"other\"]");
    store = here;
    must(finish_op(&run, ""));
    assert_status("a", "completed");
}

Test(outliving, an_owner_that_is_gone_or_of_another_machine_cannot_be_adopted)
{
    start_and_load("a", "w");
    cr_assert_eq(outcome(adopt_op("gone")), ERROR_OWNERSHIP_LOST);
    store = open_as("beta");
    cr_assert_eq(outcome(adopt_op("w")), ERROR_OWNERSHIP_LOST);
}

Test(outliving, another_machine_leaves_a_sole_owner_and_says_why_once_until_it_is_forced)
{
    add_sole_owner("w");
    start_and_load("a", "w");
    cr_assert(strstr(field("a", "owner"), "\"sole\":true"));
    store = open_as("beta");
    pass(LEASE);
    for (int i = 0; i < 2; i++) {
        const struct store_reclaim *left = reclaim(false);
        cr_assert_str_eq(text_of(left->instances), "[]");
        cr_assert_str_eq(text_of(left->kept), "[\"a\"]");
    }
    cr_assert_eq(events_named("a", "lock_kept"), 1);
    cr_assert_eq(detect()->next_expiry, NEVER);
    struct store_op *list = store_op_new(STORE_LIST);
    list->list = (struct store_list){.runnable = true, .count_only = true};
    cr_assert_eq(must(list)->list.count, 0);

    cr_assert_str_eq(text_of(reclaim(true)->instances), "[\"a\"]");
    cr_assert_eq(runnable(), 1);
}

Test(outliving, a_sole_owner_that_comes_back_goes_on_and_its_namesake_may_reclaim_it)
{
    add_sole_owner("w");
    struct run run = start_and_load("a", "w");
    struct store *alpha = store, *beta = open_as("beta");
    pass(LEASE);
    store = beta;
    reclaim(false);
    store = alpha;
    cr_assert_str_eq(text_of(must(store_op_new(STORE_RENEW))->renew.owners), "{\"w\":true}");
    must(step_op(&run, 1, ""));

    store = beta;
    cr_assert_eq(detect()->next_expiry, LEASE);
    pass(LEASE);
    reclaim(false);
    cr_assert_eq(events_named("a", "lock_kept"), 2);
    store = open_as("alpha");
    cr_assert_eq(detect()->next_expiry, 0);
    cr_assert_str_eq(text_of(reclaim(false)->instances), "[\"a\"]");
}

Test(outliving, only_the_pinned_instances_of_an_expired_owner_stay_locked)
{
    struct run pinned = start_and_load("pinned", "w");
    must(pin_op(&pinned, "folder"));
    start_and_load("free", "w");
    struct store *alpha = store, *beta = open_as("beta");
    pass(LEASE);
    store = beta;
    const struct store_reclaim *first = reclaim(false);
    cr_assert_str_eq(text_of(first->instances), "[\"free\"]");
    cr_assert_str_eq(text_of(first->kept), "[\"pinned\"]");
    cr_assert_eq(detect()->next_expiry, NEVER);

    store = alpha;
    must(step_op(&pinned, 1, ""));
    assert_claims("w", 1, "free");
    store = beta;
    cr_assert_eq(detect()->next_expiry, 0);
    cr_assert_str_eq(text_of(reclaim(false)->instances), "[\"free\"]");
    cr_assert_str_eq(text_of(reclaim(true)->instances), "[\"pinned\"]");
}

static const json_t *beat(const char *process, bool sole)
{
    struct store_op *op = store_op_new(STORE_HEARTBEAT);
    op->heartbeat =
        (struct store_heartbeat){.process = memory_string(process), .lasting = true, .sole = sole};
    return must(op)->heartbeat.others;
}

Test(outliving, a_sole_machine_and_a_newcomer_each_learn_of_the_other)
{
    struct store *alpha = store;
    cr_assert_str_eq(text_of(beat("1", true)), "[]");
    store = open_as("beta");
    cr_assert_str_eq(text_of(beat("2", false)),
                     "[{\"machine\":\"alpha\",\"process\":\"1\",\"sole\":true}]");
    store = alpha;
    cr_assert_str_eq(text_of(must(store_op_new(STORE_COUNTS))->counts.others),
                     "[{\"machine\":\"beta\",\"process\":\"2\",\"sole\":false}]");
    const json_t *machines = must(store_op_new(STORE_MACHINES))->machines.machines;
    cr_assert(json_is_true(json_object_get(json_array_get(machines, 0), "sole")));
}
