/* A flow that leaves messages, variables and payloads in the store until it needs them. */
#include "common/limits.h"
#include "common/memory.h"
#include "tests/unit/flow/drive.h"

#define SPARE 1000
#define RECEIVE "'op':'receive','name':'m'"

static void start(void)
{
    drive_start();
    drive.options.spare_bytes = SPARE;
    drive.loads_little = true;
    reload();
}

TestSuite(fetches, .init = start, .fini = drive_stop);

static void post_many(const char *name, int count)
{
    for (int i = 0; i < count; i++) {
        char *text = memory_format("%d", i);
        post(MAIL_MESSAGE, name, text);
        free(text);
    }
}

static char *text_of_size(size_t size)
{
    return memset(memory_zeroed(size + 1), 'x', size);
}

Test(fetches, a_receive_reads_one_message_however_many_are_unread)
{
    post_many("other", 1000);
    post_many("m", 1000);
    reload();
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE)), "0");
    cr_assert_eq(drive.fetches, 1);
    cr_assert_eq(drive.fetched_messages, 1);
}

Test(fetches, a_flood_stays_in_the_store_and_is_then_read_in_order_and_in_pages)
{
    size_t before = flow_bytes(drive.flow);
    post_many("m", 1000);
    deliver();
    cr_assert_leq(flow_bytes(drive.flow), before + SPARE);
    for (int i = 0; i < 1000; i++)
        cr_assert_eq(strtol(payload_of(request(TOP, RECEIVE)), NULL, 10), i);
    cr_assert_leq(drive.fetches, 12);
    struct call *last = request(TOP, RECEIVE);
    assert_status("idle");
    send_message("m", "late");
    cr_assert_str_eq(payload_of(last), "late");
}

Test(fetches, a_fresh_receive_finds_its_message_behind_a_backlog_and_leaves_the_rest)
{
    post_many("m", 500);
    reload();
    assert_result(request(TOP, RECEIVE ",'fresh':true"), "open");
    post(MAIL_MESSAGE, "m", "new");
    post(MAIL_MESSAGE, "m", "newer");
    reload();
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE ",'fresh':true")), "new");
    cr_assert_eq(drive.fetched_messages, 1);
    for (int i = 0; i < 500; i++)
        cr_assert_eq(strtol(payload_of(request(TOP, RECEIVE)), NULL, 10), i);
    cr_assert_str_eq(payload_of(request(TOP, RECEIVE)), "newer");
}

Test(fetches, a_message_that_was_sent_in_time_wins_however_slow_the_store)
{
    post_many("other", 2);
    reload();
    request(TOP, RECEIVE ",'timeout':100");
    post(MAIL_MESSAGE, "m", "in time");
    drive.store_stalls = true;
    reload();
    struct call *receive = request(TOP, RECEIVE ",'timeout':100");
    pass(5000);
    assert_result(receive, "open");
    assert_status("executing");
    drive.store_stalls = false;
    pass(1);
    cr_assert_str_eq(payload_of(receive), "in time");
}

Test(fetches, variables_are_held_only_while_they_are_small)
{
    char *large = text_of_size(LIMIT_KEPT_VALUES_BYTES + 1);
    request_with(TOP, large, "'op':'set','name':'large'");
    request_with(TOP, "1", "'op':'set','name':'small'");
    cr_assert_str_eq(payload_of(request(TOP, "'op':'get','name':'small'")), "1");
    cr_assert_eq(drive.fetches, 0);
    cr_assert(strcmp(payload_of(request(TOP, "'op':'get','name':'large'")), large) == 0);
    cr_assert_eq(drive.fetches, 1);
    assert_result(request(TOP, "'op':'get','name':'never'"), "not_found");
    cr_assert_lt(flow_bytes(drive.flow), 20000);
    free(large);
}

Test(fetches, replay_holds_one_large_output_at_a_time)
{
    char *large = text_of_size(100000);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 10; i++) {
            cr_assert(strcmp(payload_of(step(TOP, "s", round ? "again" : large)), large) == 0);
            cr_assert_lt(flow_bytes(drive.flow), 20000);
        }
        reload();
    }
    cr_assert_eq(drive.fetches, 10);
    free(large);
}

Test(fetches, results_of_children_stop_at_the_limit_of_the_journal)
{
    enum {
        FITTING = LIMIT_JOURNAL_BYTES / LIMIT_PAYLOAD_BYTES,
        CHILDREN = FITTING + 2
    };
    for (int i = 0; i < CHILDREN; i++)
        request(TOP, "'op':'call','type':'child','concurrent':true");
    char *text = text_of_size(LIMIT_PAYLOAD_BYTES);
    struct blob *result = blob_copy(text, LIMIT_PAYLOAD_BYTES);
    free(text);
    for (size_t i = 0; i < CHILDREN; i++)
        stored_post(&drive.stored, (struct mail){.kind = MAIL_OUTCOME,
                                                 .sent = drive.now,
                                                 .record = drive.action_lists[i].record,
                                                 .data = blob_ref(result)});
    reload();
    cr_assert_lt(flow_bytes(drive.flow), 50000);
    for (int i = 0; i < CHILDREN; i++) {
        const struct call *call = request(TOP, "'op':'call','type':'child','concurrent':true");
        assert_result(call, i < FITTING ? "ok" : "limit");
        cr_assert_eq(blob_size(call->reply.payload), i < FITTING ? LIMIT_PAYLOAD_BYTES : 0);
    }
    blob_unref(result);
}

Test(fetches, a_brief_standing_names_a_hundred_of_the_messages_that_are_awaited)
{
    struct call *all = request(TOP, "'op':'parallel','name':'p','count':300");
    for (size_t i = 0; i < 300; i++)
        request(handle_of(all, i), "'op':'receive','name':'m%zu'", i);
    struct standing brief;
    flow_standing_briefly(drive.flow, &brief);
    cr_assert(json_array_size(brief.waiting_for) == 100 && brief.others_awaited == 200);
    cr_assert(json_array_size(standing()->waiting_for) == 300 && !drive.standing.others_awaited);
    standing_clear(&brief);
}

Test(fetches, several_names_are_read_from_the_store_in_order_of_arrival)
{
    for (int i = 0; i < 300; i++) {
        char *text = memory_format("%d", i);
        post(MAIL_MESSAGE, i % 7 == 3 ? "m" : i % 3 ? "n" : "o", text);
        free(text);
    }
    reload();
    for (int i = 0; i < 300; i++)
        cr_assert_eq(strtol(payload_of(request(TOP, RECEIVE ",'others':['n','o']")), NULL, 10), i);
    cr_assert_leq(drive.fetches, 25);
}
