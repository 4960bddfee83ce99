#include "common/limits.h"
#include "common/memory.h"
#include "tests/unit/flow/drive.h"

TestSuite(refusals, .init = drive_start, .fini = drive_stop);

struct refusal {
    const char *request, *error, *mentions;
};

static void assert_refused(int64_t handle, const struct refusal *refusals, size_t count)
{
    size_t writes = drive.writes;
    for (size_t i = 0; i < count; i++) {
        struct call *call = request_with(handle, NULL, refusals[i].request);
        cr_assert_str_eq(result_of(call), refusals[i].error, "%s", refusals[i].request);
        assert_mentions(text_in(&call->reply, "message"), refusals[i].mentions);
    }
    cr_assert_eq(drive.writes, writes);
}

Test(refusals, bad_requests_are_named_and_leave_the_instance_whole)
{
    static const struct refusal refusals[] = {
        {"'op':'dance'", "invalid", "dance"},
        {"'op':'branch'", "invalid", "branch"},
        {"'op':'end','status':0", "invalid", "finish"},
        {"'op':'step'", "invalid", "step"},
        {"'op':'step','name':'a\\n'", "invalid", "step"},
        {"'op':'step','name':'a','retries':-1", "invalid", "step \"a\""},
        {"'op':'step','name':'a','once':true,'retries':1", "invalid", "step \"a\""},
        {"'op':'step','name':'a','for':5", "invalid", "every"},
        {"'op':'sleep'", "invalid", "sleep"},
        {"'op':'sleep','duration':9223372036854775807", "limit", "9999"},
        {"'op':'sleep','until':253402300800000", "limit", "9999"},
        {"'op':'receive','name':'m','timeout':'soon'", "invalid", "receive \"m\""},
        {"'op':'scope','name':'s','sync':'x'", "invalid", "scope \"s\""},
        {"'op':'scope','name':'s','sync':[1]", "invalid", "scope \"s\""},
        {"'op':'parallel','name':'p'", "invalid", "parallel \"p\""},
        {"'op':'send','name':'m'", "invalid", "send \"m\""},
        {"'op':'continue','unreadable':'no such file'", "invalid", "no such file"},
    };
    assert_refused(TOP, refusals, COUNT_OF(refusals));
    assert_result(step(TOP, "a", ""), "ok");
}

Test(refusals, an_atomic_scope_cannot_wait_or_hold_another_at_any_depth)
{
    static const struct refusal refusals[] = {
        {"'op':'sleep','duration':1", "invalid", "sleep in outer/inner"},
        {"'op':'receive','name':'m'", "invalid", "receive \"m\""},
        {"'op':'call','type':'t'", "invalid", "call \"t\""},
        {"'op':'step','name':'a','once':true", "invalid", "step \"a\""},
        {"'op':'step','name':'a','every':5", "invalid", "step \"a\""},
        {"'op':'scope','name':'s','sync':[]", "invalid", "\"outer\""},
        {"'op':'scope','name':'s','atomic':true", "invalid", "scope \"s\""},
        {"'op':'continue'", "invalid", "continue"},
        {"'op':'finish','status':0", "invalid", "finish"},
    };
    struct call *outer = request(TOP, "'op':'scope','name':'outer','atomic':true");
    struct call *inner = request(newest_handle(outer), "'op':'scope','name':'inner'");
    assert_refused(newest_handle(inner), refusals, COUNT_OF(refusals));
}

Test(refusals, a_step_holds_no_operation_and_a_scope_one_at_a_time)
{
    int64_t try = newest_handle(request(TOP, "'op':'step','name':'outer'"));
    const char *inner = "'op':'step','name':'inner'";
    assert_refused(try, &(struct refusal){inner, "invalid", "step \"inner\" cannot"}, 1);
    assert_mentions(text_in(&request_with(TOP, NULL, inner)->reply, "message"), "`parallel`");
    end(try, 0, NULL);
    assert_refused(try, &(struct refusal){inner, "invalid", "not running"}, 1);
}

Test(refusals, scopes_nest_thirty_two_deep)
{
    int64_t handle = TOP;
    for (int i = 0; i < LIMIT_SCOPE_DEPTH; i++)
        handle = newest_handle(request(handle, "'op':'scope','name':'s'"));
    assert_refused(handle, &(struct refusal){"'op':'scope','name':'s'", "limit", "32"}, 1);
    assert_result(step(handle, "a", ""), "ok");
}

Test(refusals, a_parallel_has_at_most_ten_thousand_branches)
{
    struct call *call = request(TOP, "'op':'parallel','name':'p','count':10001");
    assert_result(call, "limit");
    assert_mentions(text_in(&call->reply, "message"), "parallel \"p\": 10001");
}

Test(refusals, a_full_journal_refuses_more_and_still_has_room_for_undos)
{
    step_with_undo(TOP, "first");
    for (int i = 1; i < LIMIT_JOURNAL_OPERATIONS; i++)
        request_with(TOP, NULL, "'op':'set','name':'x'");
    assert_refused(TOP, &(struct refusal){"'op':'step','name':'a'", "limit", "100000"}, 1);
    struct call *ending = finish(2);
    assert_result(step(newest_handle(ending), "clean", ""), "ok");
    end(newest_handle(ending), 0, NULL);
    assert_status("failed");
    assert_mentions(standing()->reason, "step \"a\": the journal");
}

Test(refusals, a_journal_is_full_at_256_mebibytes)
{
    char *data;
    struct variable large = {"x", blob_reserve(LIMIT_PAYLOAD_BYTES, &data)};
    stored_set(&drive.stored, &large);
    blob_unref(large.value);
    reload();
    for (int i = 0; i < 16; i++)
        assert_result(request(TOP, "'op':'get','name':'x'"), "ok");
    assert_refused(TOP, &(struct refusal){"'op':'get','name':'x'", "limit", "256 MiB"}, 1);
}

Test(refusals, a_long_message_keeps_its_end_and_its_characters_whole)
{
    char message[9001] = "";
    for (size_t i = 0; i < 3000; i++)
        memcpy(message + 3 * i, "\xe2\x82\xac", 4);
    request(TOP, "'op':'finish','status':1,'message':'%s the end'", message);
    cr_assert_leq(strlen(standing()->reason), LIMIT_REASON_BYTES);
    assert_mentions(standing()->reason, "...\xe2\x82\xac");
    assert_mentions(standing()->reason, "the end");
}

static struct flow *load_with(const char *entry, struct error *error)
{
    struct instance instance = stored_load(&drive.stored);
    *APPEND(instance.records, instance.record_count) =
        (struct record){.number = 1, .entry = blob_copy(entry, strlen(entry))};
    return flow_load(&instance, &drive.options, drive.now, error);
}

Test(refusals, a_damaged_journal_is_not_loaded)
{
    static const char *const entries[] = {
        "",
        "[]",
        "{\"k\":\"step\"}",
        "{\"k\":\"dance\",\"n\":\"a\"}",
        "{\"k\":\"step\",\"n\":\"a\",\"s\":\"dozing\"}",
        "{\"k\":\"step\",\"n\":\"a\",\"p\":1}",
        "{\"k\":\"step\",\"n\":\"a\",\"cut\":99}",
        "{\"k\":\"branch\",\"n\":\"0\"}",
        "{\"k\":\"scope\",\"n\":\"a\",\"sync\":[1]}",
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        struct error error;
        cr_assert_null(load_with(entries[i], &error), "%s", entries[i]);
        assert_mentions(error.message, "record 1");
    }
}
