/* Messages that were sent by key, and that an instance ends without reading. */
#include "tests/unit/store/fixture.h"

#include <string.h>

TestSuite(unread, .init = fixture_setup, .fini = fixture_teardown);

static const struct store_send *send_keyed(const char *data, bool or_start)
{
    struct store_op *op = send_op(NULL, "push", data);
    struct send *send = &op->send.send;
    send->type = strdup("job");
    send->key = strdup("k");
    send->dedupe = strdup(data);
    if (or_start) {
        send->or_start = memory_zeroed(sizeof(*send->or_start));
        *send->or_start = start_of("job", "a", "");
    }
    return &must(op)->send;
}

/* Loads "a", which the message "1" has started. Its type has alerts. */
static struct run begin(void)
{
    must(caps_op((struct store_caps){.on_failure = address_of("alert")}));
    send_keyed("1", true);
    return load("w");
}

static struct store_op *reading_first(const struct run *run, struct store_op *save)
{
    struct changes *changes = &save->save.changes;
    *APPEND(changes->consumed, changes->consumed_count) = run->instance->mail[0].number;
    return save;
}

static struct store_op *restarting(struct store_op *save)
{
    save->save.restart_on_unread = true;
    address_clear(&save->save.address);
    save->save.address = address_of("job");
    return save;
}

static const struct store_claim *claim_alerts(void)
{
    must(owner_op("pager", "alert"));
    return &must(claim_op("pager", 10))->claim;
}

Test(unread, one_sent_with_start_warns_and_raises_one_alert)
{
    struct run run = begin(), again = run;
    send_keyed("2", true);
    const struct store_op *save = must(reading_first(&run, finish_op(&run, "")));
    cr_assert_eq(save->warning_count, 1);
    cr_assert(strstr(save->warnings[0].message, "1 message sent by key (\"push\")"));
    cr_assert_eq(must(reading_first(&again, finish_op(&again, "")))->warning_count, 0);
    cr_assert(strstr(field("a", "warnings"), "\"kind\":\"unread\""));
    const struct store_claim *alerts = claim_alerts();
    cr_assert_eq(alerts->loaded_count, 1);
    const char *input = blob_data(alerts->loaded[0].instance.input);
    cr_assert(strstr(input, "\"cause\":\"unread\"") && strstr(input, "without reading"));
}

Test(unread, one_sent_without_start_only_warns)
{
    struct run run = begin();
    send_keyed("2", false);
    must(reading_first(&run, finish_op(&run, "")));
    assert_field("a", "warning_count", "1");
    cr_assert_eq(claim_alerts()->loaded_count, 0);
}

Test(unread, one_sent_by_id_neither_warns_nor_restarts)
{
    struct run run = begin();
    must(send_op("a", "push", "2"));
    must(restarting(reading_first(&run, finish_op(&run, ""))));
    assert_field("a", "warning_count", "0");
    assert_claims("w", 10, "");
}

Test(unread, another_ending_only_warns)
{
    begin();
    cr_assert_eq(must(command_op(COMMAND_TERMINATE, "a"))->warning_count, 1);
    assert_field("a", "warning_count", "1");
    cr_assert_eq(claim_alerts()->loaded_count, 0);
}

Test(unread, one_successor_gets_the_key_the_messages_the_variables_and_the_dedupe_keys)
{
    struct run run = begin(), again = run;
    send_keyed("2", true);
    must(send_op("a", "push", "by id"));
    send_keyed("3", false);
    struct store_op *save = restarting(reading_first(&run, finish_op(&run, "done")));
    *APPEND(save->save.changes.variables, save->save.changes.variable_count) =
        (struct variable){strdup("v"), bytes("1")};
    must(save);
    must(restarting(reading_first(&again, finish_op(&again, "done"))));
    assert_status("a", "completed");
    assert_field("a", "unread", "1");
    assert_field("a", "warning_count", "0");
    assert_field("a", "variables", "[\"v\"]");
    cr_assert_eq(claim_alerts()->loaded_count, 0);

    must(command_op(COMMAND_DELETE, "a"));
    cr_assert(send_keyed("1", true)->duplicate);
    const char *id = send_keyed("4", false)->id;
    assert_field(id, "keys", "[\"k\"]");
    assert_field(id, "variables", "[\"v\"]");
    assert_field(id, "unread", "3");
    const struct instance *successor = load("w").instance;
    cr_assert_eq(blob_size(successor->input), 0);
    cr_assert_eq(successor->variable_count, 1);
    cr_assert_eq(successor->mail_count, 3);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(blob_data(successor->mail[i].data)[0], "234"[i]);
}

Test(unread, each_of_a_line_of_successors_keeps_only_what_was_sent_to_it_by_id)
{
    struct run run = begin();
    send_keyed("2", true);
    send_keyed("3", true);
    const char *ids[2];
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        ids[i] = run.instance->id;
        struct store_op *by_id = send_op(ids[i], ids[i], "");
        by_id->send.send.dedupe = strdup("same");
        cr_assert_not(must(by_id)->send.duplicate);
        must(restarting(reading_first(&run, finish_op(&run, ""))));
        run = load("w");
        cr_assert_eq(run.instance->mail_count, 2 - i);
        cr_assert_str_eq(send_keyed("1", true)->id, run.instance->id);
    }
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        assert_field(ids[i], "unread", "1");
        cr_assert(strstr(field(ids[i], "inbox"), ids[i]) &&
                  !strstr(field(ids[i], "inbox"), "push"));
    }
    struct store_op *purge = store_op_new(STORE_PURGE);
    purge->purge.type = strdup("job");
    purge->purge.before = EPOCH + DAY;
    cr_assert_gt(must(purge)->purge.purged, 0);
    cr_assert(strstr(field(run.instance->id, "inbox"), "push"));
    cr_assert(send_keyed("1", true)->duplicate);
    must(reading_first(&run, finish_op(&run, "")));
    must(command_op(COMMAND_DELETE, run.instance->id));
    cr_assert_not(send_keyed("1", true)->duplicate);
}

Test(unread, an_instance_that_gave_back_all_that_it_read_gets_no_successor)
{
    struct run run = begin();
    must(reading_first(&run, step_op(&run, 1, "")));
    struct store_op *save = restarting(finish_op(&run, ""));
    *APPEND(save->save.changes.restored, save->save.changes.restored_count) =
        mail_copy(&run.instance->mail[0]);
    must(save);
    cr_assert(strstr(field("a", "warnings"), "read no message at all"));
    cr_assert_eq(claim_alerts()->loaded_count, 1);
    assert_claims("w", 10, "");
}
