/* Machines that write at the same time. */
#include "tests/unit/store/fixture.h"
#include "tests/unit/store/postgres/outside.h"

#include <stdio.h>
#include <string.h>

enum {
    MACHINES = 3,
    ROUNDS = 30,
    SHORT_LEASE = 400,
};

static struct store *machines[MACHINES];
static const char *const names[MACHINES] = {"alpha", "beta", "gamma"};

static void setup(void)
{
    fixture_prepare();
    for (int m = 0; m < MACHINES; m++) {
        store = machines[m] = open_as(names[m]);
        must(owner_op(names[m], "job"));
    }
}

TestSuite(writers, .init = setup, .fini = fixture_teardown);

/* Sets each machine's batch going, and waits for all. Each must have committed. */
static void race(struct store_op *const last[MACHINES])
{
    for (int m = 0; m < MACHINES; m++)
        store_submit(machines[m], last[m]);
    for (int m = 0; m < MACHINES; m++)
        store_flush(machines[m]);
    for (int m = 0; m < MACHINES; m++) {
        store = machines[m];
        cr_assert_eq(await(last[m])->error.code, ERROR_NONE, "%s", last[m]->error.message);
    }
}

/* It lasts until the next call. */
static const char *numbered(const char *prefix, int number)
{
    static char text[32];
    snprintf(text, sizeof text, "%s%d", prefix, number);
    return text;
}

Test(writers, ids_that_all_start_at_once_in_different_orders_are_created_once)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct store_op *starts[MACHINES][MACHINES], *last[MACHINES];
        for (int m = 0; m < MACHINES; m++) {
            for (int i = 0; i < MACHINES; i++)
                store_submit(machines[m], starts[m][i] = start_op(
                                              numbered(names[(m + i) % MACHINES], round), ""));
            last[m] = store_op_new(STORE_PROBE);
        }
        race(last);
        int created = 0;
        for (int i = 0; i < MACHINES * MACHINES; i++)
            created += starts[i / MACHINES][i % MACHINES]->start.created;
        cr_assert_eq(created, MACHINES);
    }
}

Test(writers, keyed_sends_that_race_start_one_instance_and_deliver_once)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct store_op *sends[MACHINES];
        for (int m = 0; m < MACHINES; m++) {
            struct send *send = &(sends[m] = send_op(NULL, "go", ""))->send.send;
            send->type = memory_string("job");
            send->key = memory_string(numbered("key", round));
            send->dedupe = memory_string(m ? "shared" : "own");
            send->or_start = memory_zeroed(sizeof *send->or_start);
            *send->or_start = start_of("job", numbered(names[m], round), "");
        }
        race(sends);
        cr_assert_eq(sends[0]->send.started + sends[1]->send.started + sends[2]->send.started, 1);
        assert_field(sends[0]->send.id, "unread", "2");
    }
}

Test(writers, runs_that_send_to_each_other_in_a_ring_lose_nothing)
{
    struct run runs[MACHINES];
    for (int m = 0; m < MACHINES; m++) {
        store = machines[m];
        runs[m] = start_and_load(names[m], names[m]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        struct store_op *saves[MACHINES];
        for (int m = 0; m < MACHINES; m++)
            saves[m] = action_list_op(
                &runs[m],
                &(struct action){ACTION_SEND, .send = send_of(names[(m + 1) % MACHINES], "go", "")},
                1);
        race(saves);
    }
    for (int m = 0; m < MACHINES; m++)
        assert_field(names[m], "unread", numbered("", ROUNDS));
}

Test(writers, claims_that_race_keep_to_a_cap)
{
    must(caps_op((struct store_caps){.max_running = 4}));
    start_many("a", 4 * ROUNDS, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        struct store_op *claims[MACHINES], *last[MACHINES];
        for (int m = 0; m < MACHINES; m++)
            claims[m] = claim_op(names[m], 3);
        race(claims);
        size_t loaded = 0;
        for (int m = 0; m < MACHINES; m++) {
            for (size_t i = 0; i < claims[m]->claim.loaded_count; i++, loaded++) {
                struct run run = run_of(claims[m], i);
                store_submit(machines[m], finish_op(&run, ""));
            }
            last[m] = store_op_new(STORE_PROBE);
        }
        cr_assert_eq(loaded, 4);
        race(last);
    }
}

static void cap_each(const char *const *types, int count)
{
    struct store_op *op = caps_op((struct store_caps){.type = "job"});
    for (int i = 0; i < count; i++)
        *APPEND(op->register_host.caps, op->register_host.caps_count) =
            (struct store_caps){.type = memory_string(types[i]), .max_running = 1};
    must(op);
}

Test(writers, a_capped_type_does_not_wait_for_the_lock_of_another)
{
    cap_each((const char *[]){"busy", "job"}, 2);
    struct outside outside;
    outside_open(&outside, DAY);
    char *locked = outside_ask(&outside, "SELECT type FROM caps WHERE type = 'busy' FOR UPDATE");
    cr_assert_not_null(locked);
    free(locked);
    start_many("a", 2, 0, 0);
    assert_claims("w", 2, "a0");
    outside_close(&outside);
}

Test(writers, batches_that_touch_capped_types_in_different_orders_all_commit)
{
    cap_each(names, MACHINES);
    for (int round = 0; round < ROUNDS; round++) {
        struct store_op *last[MACHINES];
        for (int m = 0; m < MACHINES; m++) {
            for (int i = 0; i < MACHINES; i++) {
                struct store_op *op = store_op_new(STORE_START);
                op->start.start = start_of(names[(m + i) % MACHINES],
                                           numbered(names[m], MACHINES * round + i), "");
                store_submit(machines[m], op);
            }
            last[m] = store_op_new(STORE_PROBE);
        }
        race(last);
    }
    cr_assert_eq(runnable(), MACHINES);
}

Test(writers, a_claim_that_races_with_the_reclaim_of_its_owner_strands_nothing)
{
    start_many("a", 5, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        store = machines[0];
        must(owner_op("doomed", "job"));
        pass(DAY);
        struct store_op *claim = submit(claim_op("doomed", 5));
        race((struct store_op *[]){store_op_new(STORE_PROBE), store_op_new(STORE_RECLAIM),
                                   store_op_new(STORE_RECLAIM)});
        cr_assert(claim->error.code == ERROR_NONE || claim->error.code == ERROR_OWNERSHIP_LOST);
        must(store_op_new(STORE_RECLAIM));
        struct outside outside;
        outside_open(&outside, DAY);
        cr_assert_null(outside_ask(&outside, "SELECT id FROM instances WHERE owner IS NOT NULL"));
        outside_run(&outside, "UPDATE instances SET attempts = 0; COMMIT");
        outside_close(&outside);
    }
}

Test(writers, a_claim_passes_over_locked_rows_and_says_when_to_look_again)
{
    start_many("a", 12, 0, 0);
    struct outside outside;
    outside_open(&outside, DAY);
    outside_run(&outside, "SELECT FROM instances WHERE id NOT IN ('a1', 'a9', 'a10') FOR UPDATE");
    const struct store_op *claim = claim_as("w", 2);
    cr_assert_str_eq(ids_of(claim), "a1 a9");
    cr_assert(claim->claim.more && claim->claim.next_due < EPOCH + 1000);
    assert_status("a0", "executing");
    outside_close(&outside);
}

/* Through a store that would itself give up on a lock after a few seconds. */
static void assert_freed(struct outside *frozen)
{
    struct store_options options = options_for("delta");
    options.lease = 10 * SHORT_LEASE;
    store = open_with(options);
    must(send_op("a", "go", ""));
    outside_close(frozen);
}

Test(writers, a_machine_that_freezes_between_statements_loses_its_locks)
{
    must(start_op("a", ""));
    struct outside frozen;
    outside_open(&frozen, SHORT_LEASE);
    PQclear(PQexec(frozen.connection, "SELECT FROM instances FOR UPDATE"));
    assert_freed(&frozen);
}

Test(writers, a_machine_that_freezes_in_the_middle_of_a_pipeline_loses_its_locks)
{
    must(start_op("a", ""));
    struct outside frozen;
    outside_open(&frozen, DAY);
    outside_run(&frozen, "SELECT FROM instances FOR UPDATE; SET application_name = 'roused 400ms'");
    PQenterPipelineMode(frozen.connection);
    PQsendQueryParams(frozen.connection, "SELECT 1", 0, NULL, NULL, NULL, NULL, 0);
    PQflush(frozen.connection);
    assert_freed(&frozen);
}

/* libpq's manual warns of a deadlock here. It reads while it waits to write, which this holds it
 * to. */
Test(writers, a_large_command_behind_a_large_answer_does_not_jam_the_pipeline)
{
    struct outside outside;
    outside_open(&outside, DAY);
    PQenterPipelineMode(outside.connection);
    struct session *session = &outside.server.session;
    struct value large = {VALUE_BYTES, .text = memory_zeroed(8 << 20), .size = 8 << 20};
    for (int i = 0; i < 3; i++)
        session_say(session, "SELECT ?1::bytea", (struct values){&large, 1}, NULL);
    cr_assert(session_wait(session));
    free((char *)large.text);
    outside_close(&outside);
}

Test(writers, text_that_is_not_utf8_does_not_stop_a_batch)
{
    struct run run = start_and_load("a", "w");
    struct store_op *save = save_op(&run, INSTANCE_EXECUTING, RELEASE_CRASH);
    save->save.crash = memory_string("bad \xff byte");
    must(save);
    cr_assert(strstr(text_of(history("a")->events), "bad \\\\xff byte"));
}
