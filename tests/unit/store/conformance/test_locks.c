/* Locks and slots: their order, what lets go of them, and deadlocks. */
#include "tests/unit/store/fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(locks, .init = fixture_setup, .fini = fixture_teardown);

static struct lock lock_on(const char *key, int slots)
{
    return (struct lock){memory_string("job"), memory_string(key), slots};
}

static struct store_op *start_locked(const char *id, const char *key, int slots)
{
    struct store_op *op = start_op(id, "");
    op->start.start.lock = lock_on(key, slots);
    return op;
}

/* Returns the answer: "held", "queued" or the refusal. */
static const char *take(struct run *run, int64_t record, int64_t around, const char *key, int slots)
{
    struct action action = {ACTION_LOCK, .request = {lock_on(key, slots), record, around, 1}};
    struct store_op *save = action_list_op(run, &action, 1);
    save->save.changes.action_lists->record = 0;
    must(save);
    const struct store_signals *signals = &must(signals_op(run))->signals;
    const struct mail *answer = &signals->mail[signals->mail_count - 1];
    cr_assert(answer->kind == MAIL_LOCK && answer->record == record);
    run->signal = signals->signal;
    if (answer->code == ERROR_CONFLICT)
        return blob_data(answer->data);
    return answer->code == ERROR_LOCKED ? "queued" : "held";
}

static void let_go(struct run *run, int64_t record)
{
    struct action action = {ACTION_UNLOCK, .request.record = record};
    struct store_op *save = action_list_op(run, &action, 1);
    save->save.changes.action_lists->record = 0;
    must(save);
}

static const struct store_locks *listed(const char *key)
{
    struct store_op *op = store_op_new(STORE_LOCKS);
    op->locks.key = memory_string(key);
    return &must(op)->locks;
}

/* The holders of a key, a bar, and its waiters. */
static const char *queue_of(const char *key)
{
    static char text[2048];
    const json_t *lock = json_array_get(listed(key)->locks, 0), *request;
    size_t used = 0, i;
    json_array_foreach (json_object_get(lock, "holders"), i, request)
        used += (size_t)sprintf(text + used, "%s ", text_of(json_object_get(request, "instance")));
    used += (size_t)sprintf(text + used, "|");
    json_array_foreach (json_object_get(lock, "waiters"), i, request)
        used += (size_t)sprintf(text + used, " %s", text_of(json_object_get(request, "instance")));
    return text;
}

#define assert_queue(key, expected) cr_assert_str_eq(queue_of(key), expected)

Test(locks, starts_are_served_in_order_over_machines_and_wait_outside_the_queue)
{
    must(start_locked("a", "k", 2));
    must(start_locked("b", "k", 2));
    struct store *alpha = store;
    store = open_as("beta");
    must(start_locked("c", "k", 2));
    must(start_locked("d", "k", 2));
    cr_assert_not(must(start_locked("c", "k", 2))->start.created);
    cr_assert_eq(outcome(start_locked("e", "k", 3)), ERROR_CONFLICT);
    cr_assert_eq(outcome(show_op("e")), ERROR_NOT_FOUND);
    must(command_op(COMMAND_WAKE, "d"));
    must(command_op(COMMAND_SUSPEND, "c"));
    must(command_op(COMMAND_RESUME, "c"));
    assert_field("c", "reason", "waiting for the lock \"k\"");
    cr_assert_eq(runnable(), 2);

    store = alpha;
    struct run a = load("w"), b = load("w");
    assert_claims("w", 10, "");
    must(finish_op(&b, ""));
    assert_queue("k", "a c | d");
    assert_claims("w", 10, "c");
    must(command_op(COMMAND_CANCEL, "d"));
    assert_status("d", "cancelled");
    must(finish_op(&a, ""));
    assert_queue("k", "c |");
}

Test(locks, a_crash_a_suspension_and_a_continue_keep_it_and_a_retry_queues_again)
{
    must(start_locked("a", "k", 1));
    must(start_locked("b", "k", 1));
    load("w");
    must(drop_op("w"));
    struct run a = load("x");
    must(suspend_op(&a, SUSPENSION_ERROR));
    must(command_op(COMMAND_RESUME, "a"));
    a = load("x");
    cr_assert_str_eq(take(&a, 1, LOCK_OF_START, "inner", 1), "held");
    struct store_op *save = save_op(&a, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    save->save.standing.starts_over = true;
    must(save);
    assert_queue("k", "a | b");
    assert_queue("inner", "|");

    a = load("x");
    must(save_op(&a, INSTANCE_FAILED, RELEASE_UNLOAD));
    must(command_op(COMMAND_RETRY, "a"));
    assert_queue("k", "b | a");
    assert_claims("x", 10, "b");
}

Test(locks, a_terminated_holder_lets_go_only_when_its_run_has_ended)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    cr_assert_str_eq(take(&a, 1, LOCK_OF_START, "k", 1), "held");
    cr_assert_str_eq(take(&b, 1, LOCK_OF_START, "k", 1), "queued");
    must(wait_op(&b, "nothing", NEVER));
    must(command_op(COMMAND_TERMINATE, "a"));
    cr_assert_eq(outcome(step_op(&a, 2, "")), ERROR_CONFLICT);
    cr_assert_eq(outcome(command_op(COMMAND_DELETE, "a")), ERROR_CONFLICT);
    struct store_op *purge = store_op_new(STORE_PURGE);
    purge->purge.before = wall_now + DAY;
    cr_assert_eq(must(purge)->purge.purged, 0);
    assert_queue("k", "a | b");
    assert_status("b", "idle");
    must(save_op(&a, INSTANCE_EXECUTING, RELEASE_BLAMELESS));
    assert_queue("k", "b |");
    assert_claims("w", 10, "b");
}

Test(locks, a_delayed_start_queues_when_it_is_due)
{
    struct store_op *late = start_locked("late", "k", 1);
    late->start.start.not_before = wall_now + 1000;
    must(late);
    must(start_locked("a", "k", 1));
    struct run a = load("w");
    pass(1000);
    must(start_op("other", ""));
    assert_claims("w", 1, "other");
    assert_claims("w", 1, "");
    assert_queue("k", "a | late");
    must(finish_op(&a, ""));
    assert_claims("w", 1, "late");
}

Test(locks, a_cycle_is_refused_and_named_but_not_while_a_slot_can_come_free)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w"),
               c = start_and_load("c", "w");
    take(&a, 1, LOCK_OF_START, "x", 1);
    take(&b, 1, LOCK_OF_START, "y", 2);
    take(&c, 1, LOCK_OF_START, "y", 2);
    cr_assert_str_eq(take(&a, 2, 1, "y", 2), "queued");
    cr_assert_str_eq(take(&b, 2, 1, "x", 1), "queued");
    cr_assert_str_eq(take(&c, 2, 1, "x", 1),
                     "deadlock: \"c\" would wait for \"x\", held by \"a\", which waits for \"y\", "
                     "held by \"c\"");
    /* Another branch of c holds nothing while it waits. */
    cr_assert_str_eq(take(&c, 3, LOCK_OF_START, "x", 1), "queued");
    let_go(&c, 1);
    assert_queue("y", "b a |");
}

Test(locks, a_child_is_refused_what_its_caller_holds)
{
    must(start_locked("parent", "k", 1));
    struct run parent = load("w");
    cr_assert(strstr(take(&parent, 7, LOCK_OF_START, "k", 1), "cannot take it again"));
    struct action call = {ACTION_CALL, start_of("job", "child", "")};
    call.start.called_within = LOCK_OF_START;
    must(action_list_op(&parent, &call, 1));
    struct run child = load("w");
    cr_assert_str_eq(take(&child, 1, LOCK_OF_START, "k", 1),
                     "deadlock: \"child\" would wait for \"k\", held by \"parent\", which waits "
                     "for its call to \"child\"");

    struct run other = start_and_load("other", "w");
    take(&other, 1, LOCK_OF_START, "j", 1);
    cr_assert_str_eq(take(&child, 2, LOCK_OF_START, "j", 1), "queued");
    cr_assert(strstr(take(&other, 2, 1, "k", 1), "held by \"parent\", which waits for \"j\""));
}

Test(locks, a_list_comes_in_pages_and_keeps_to_what_is_permitted)
{
    for (int i = 0; i < 410; i++) {
        char name[16];
        snprintf(name, sizeof name, "k%03d", i);
        submit(start_locked(name, name, 1));
    }
    const struct store_locks *page = listed(NULL);
    cr_assert(page->more && json_array_size(page->locks) == 400);
    struct store_op *op = store_op_new(STORE_LOCKS);
    op->locks.after_space = memory_string("job");
    op->locks.after_key = memory_string("k399");
    op->permitted = json_object();
    page = &must(op)->locks;
    cr_assert(!page->more && json_array_size(page->locks) == 10);
    cr_assert(strstr(text_of(json_array_get(page->locks, 0)), "\"instance\":null"));
    op = store_op_new(STORE_LOCKS);
    op->locks.spaces = json_pack("{sb}", "another", true);
    cr_assert_eq(json_array_size(must(op)->locks.locks), 0);
}
