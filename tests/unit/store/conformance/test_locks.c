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

/* Returns "waits" or the refusal. */
static const char *wait_for(struct run *run, struct action action)
{
    must(action_list_op(run, &action, 1));
    const struct store_signals *signals = &must(signals_op(run))->signals;
    run->signal = signals->signal;
    for (size_t i = 0; i < signals->mail_count; i++)
        if (signals->mail[i].code == ERROR_CONFLICT)
            return blob_data(signals->mail[i].data);
    return "waits";
}

static const char *join(struct run *run, const char *id, int64_t around, bool breakable)
{
    return wait_for(run, (struct action){ACTION_JOIN, .name = memory_string(id),
                                         .request = {.around = around, .breakable = breakable}});
}

static struct action question_to(const char *id)
{
    struct action action = {ACTION_SEND, .send = send_of(id, "q", ""),
                            .request.around = LOCK_OF_START};
    action.send.asks = true;
    action.send.dedupe = memory_string("once");
    return action;
}

static void leave(struct run *run, const char *id)
{
    wait_for(run, (struct action){ACTION_LEAVE, .name = memory_string(id), .joiner = 7});
}

static bool warned(const char *id)
{
    return strstr(field(id, "warnings"), "deadlock") != NULL;
}

Test(locks, a_ring_of_joins_is_refused_until_one_leaves)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w"),
               c = start_and_load("c", "w");
    cr_assert_str_eq(join(&a, "b", LOCK_OF_START, false), "waits");
    cr_assert_str_eq(join(&b, "c", LOCK_OF_START, false), "waits");
    cr_assert_str_eq(join(&c, "a", LOCK_OF_START, false),
                     "deadlock: \"c\" would wait for the end of \"a\", which waits for the end of "
                     "\"b\", which waits for the end of \"c\"");
    leave(&a, "b");
    cr_assert_str_eq(join(&c, "a", LOCK_OF_START, false), "waits");
    cr_assert_not(warned("c"));
}

Test(locks, a_holder_and_the_instance_that_it_joins_are_refused_in_either_order)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    take(&a, 1, LOCK_OF_START, "k", 1);
    cr_assert_str_eq(join(&a, "b", 1, false), "waits");
    cr_assert_str_eq(
        take(&b, 1, LOCK_OF_START, "k", 1),
        "deadlock: \"b\" would wait for \"k\", held by \"a\", which waits for the end of \"b\"");
    leave(&a, "b");
    cr_assert_str_eq(take(&b, 2, LOCK_OF_START, "k", 1), "queued");
    cr_assert_str_eq(
        join(&a, "b", 1, false),
        "deadlock: \"a\" would wait for the end of \"b\", which waits for \"k\", held by \"a\"");
    /* A join outside the scope does not keep the lock from being released. */
    cr_assert_str_eq(join(&a, "b", LOCK_OF_START, true), "waits");
    cr_assert_not(warned("a") || warned("b"));
}

Test(locks, a_cycle_that_can_be_broken_anywhere_is_only_warned_of)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    join(&a, "b", LOCK_OF_START, true);
    cr_assert_str_eq(join(&b, "a", LOCK_OF_START, false), "waits");
    cr_assert(warned("b") && !warned("a"));
    cr_assert_str_eq(join(&a, "b", LOCK_OF_START, true), "waits");
    cr_assert(warned("a"));
}

Test(locks, a_child_cannot_join_its_caller_unless_the_call_can_be_broken)
{
    for (int breakable = 0; breakable < 2; breakable++) {
        const char *parent_id = breakable ? "p1" : "p0", *child_id = breakable ? "c1" : "c0";
        struct run parent = start_and_load(parent_id, "w");
        struct action call = {ACTION_CALL, start_of("job", child_id, "")};
        call.start.called_within = LOCK_OF_START;
        call.start.call_breakable = breakable;
        must(action_list_op(&parent, &call, 1));
        struct run child = load("w");
        cr_assert(strstr(join(&child, parent_id, LOCK_OF_START, false),
                         breakable ? "waits" : "waits for its call to"));
        cr_assert_eq(warned(child_id), breakable);
    }
}

Test(locks, a_holder_cannot_ask_a_start_that_waits_for_its_lock)
{
    must(start_locked("a", "k", 1));
    must(start_locked("b", "k", 1));
    struct run a = load("w");
    cr_assert_str_eq(
        wait_for(&a, question_to("b")),
        "deadlock: \"a\" would wait for a reply from \"b\", which waits for \"k\", held by \"a\"");
    assert_field("b", "unread", "0");

    struct action starts = question_to(NULL);
    starts.send.type = memory_string("job");
    starts.send.key = memory_string("actor");
    starts.send.or_start = memory_zeroed(sizeof(struct start));
    *starts.send.or_start = start_of("job", "c", "");
    starts.send.or_start->lock = lock_on("k", 1);
    cr_assert(strstr(wait_for(&a, starts), "a reply from \"c\""));
    cr_assert_eq(outcome(show_op("c")), ERROR_NOT_FOUND);
    assert_queue("k", "a | b");
}

Test(locks, two_that_ask_each_other_are_warned_but_not_once_a_wait_is_over)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w"),
               c = start_and_load("c", "w"), d = start_and_load("d", "w");
    wait_for(&a, question_to("b"));
    cr_assert_str_eq(wait_for(&b, question_to("a")), "waits");
    cr_assert(warned("b"));

    wait_for(&c, question_to("d"));
    wait_for(&d, (struct action){ACTION_REPLY, .name = memory_string("d"), .reply.number = 1});
    wait_for(&d, question_to("c"));
    cr_assert_not(warned("d"));
    leave(&d, NULL);
    join(&c, "d", LOCK_OF_START, false);
    cr_assert_not(warned("c"));
}

Test(locks, a_continue_forgets_the_waits_of_its_round)
{
    struct run a = start_and_load("a", "w"), b = start_and_load("b", "w");
    join(&a, "b", LOCK_OF_START, false);
    struct store_op *save = save_op(&a, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    save->save.standing.starts_over = true;
    must(save);
    cr_assert_str_eq(join(&b, "a", LOCK_OF_START, false), "waits");
}

Test(locks, a_delayed_start_that_its_holder_has_joined_is_warned)
{
    struct store_op *late = start_locked("late", "k", 1);
    late->start.start.not_before = wall_now + 1000;
    must(late);
    must(start_locked("a", "k", 1));
    struct run a = load("w");
    cr_assert_str_eq(join(&a, "late", LOCK_OF_START, false), "waits");
    pass(1000);
    assert_claims("w", 1, "");
    cr_assert(warned("late"));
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
