/* Questions, and the replies that are kept for them. */
#include "common/limits.h"
#include "common/memory.h"
#include "tests/unit/store/fixture.h"

TestSuite(questions, .init = fixture_setup, .fini = fixture_teardown);

static struct send question_of(const char *id, const char *dedupe)
{
    struct send send = send_of(id, "q", "");
    send.asks = true;
    send.dedupe = memory_string(dedupe);
    return send;
}

static int64_t put(const char *id, const char *dedupe)
{
    struct store_op *op = store_op_new(STORE_SEND);
    op->send.send = question_of(id, dedupe);
    return must(op)->send.number;
}

static struct store_op *read_op(const char *id, const char *dedupe)
{
    struct store_op *op = store_op_new(STORE_REPLY);
    op->reply.send = question_of(id, dedupe);
    return op;
}

static void answer(struct run *run, int64_t number, struct blob *data)
{
    struct action reply = {ACTION_REPLY, .name = memory_string(run->instance->id),
                           .reply = {.number = number, .data = data}};
    must(action_list_op(run, &reply, 1));
}

static void ask_from(struct run *run, const char *id, const char *dedupe)
{
    must(action_list_op(run, &(struct action){ACTION_SEND, .send = question_of(id, dedupe)}, 1));
}

static const struct mail *last_mail(const struct run *run)
{
    const struct store_signals *signals = &must(signals_op(run))->signals;
    return signals->mail_count ? &signals->mail[signals->mail_count - 1] : NULL;
}

Test(questions, the_first_reply_is_kept_and_reaches_every_asker_whenever_it_asks)
{
    struct run server = start_and_load("s", "w"), early = start_and_load("a", "w"),
               late = start_and_load("b", "w");
    int64_t number = put("s", "k");
    cr_assert_eq(last_mail(&server)->record, MAIL_ASKED);
    ask_from(&early, "s", "k");
    cr_assert_null(last_mail(&early));
    cr_assert_not(must(read_op("s", "k"))->reply.replied);
    answer(&server, number, bytes("first"));
    answer(&server, number, bytes("second"));
    ask_from(&late, "s", "k");
    cr_assert_str_eq(blob_data(must(read_op("s", "k"))->reply.data), "first");
    cr_assert_str_eq(blob_data(last_mail(&early)->data), "first");
    cr_assert_str_eq(blob_data(last_mail(&late)->data), "first");
    ask_from(&late, "b", "itself");
    cr_assert_eq(last_mail(&late)->code, ERROR_CONFLICT);
}

Test(questions, starting_over_drops_only_those_that_were_read)
{
    struct run server = start_and_load("s", "w");
    int64_t read = put("s", "read");
    put("s", "unread");
    struct store_op *op = save_op(&server, INSTANCE_EXECUTING, RELEASE_UNLOAD);
    *APPEND(op->save.changes.consumed, op->save.changes.consumed_count) = read;
    op->save.standing.starts_over = true;
    must(op);
    cr_assert_eq(outcome(read_op("s", "read")), ERROR_CONFLICT);
    cr_assert_not(must(read_op("s", "unread"))->reply.replied);
}

Test(questions, an_end_tells_the_askers_and_a_retry_may_still_reply)
{
    struct run server = start_and_load("s", "w"), asker = start_and_load("a", "w");
    int64_t number = put("s", "k");
    ask_from(&asker, "s", "k");
    must(save_op(&server, INSTANCE_FAILED, RELEASE_UNLOAD));
    cr_assert_eq(last_mail(&asker)->code, ERROR_CONFLICT);
    cr_assert_eq(outcome(read_op("s", "k")), ERROR_CONFLICT);
    must(command_op(COMMAND_RETRY, "s"));
    server = load("w");
    answer(&server, number, bytes("late"));
    cr_assert_str_eq(blob_data(must(read_op("s", "k"))->reply.data), "late");
}

Test(questions, the_oldest_replies_are_deleted_past_the_limit_but_no_open_question)
{
    struct run server = start_and_load("s", "w");
    put("s", "open");
    size_t size = LIMIT_PAYLOAD_BYTES;
    char *zeroes = memory_zeroed(size);
    struct blob *large = blob_copy(zeroes, size);
    free(zeroes);
    answer(&server, put("s", "oldest"), bytes("small"));
    char key[] = "a";
    for (; key[0] < 'a' + LIMIT_REPLIES_BYTES / (int64_t)size; key[0]++)
        answer(&server, put("s", key), blob_ref(large));
    blob_unref(large);
    cr_assert_eq(outcome(read_op("s", "oldest")), ERROR_CONFLICT);
    cr_assert_not(must(read_op("s", "open"))->reply.replied);
    struct store_op *newer = read_op("s", "b");
    newer->room = 100;
    cr_assert_eq(must(newer)->needs, size);
}
