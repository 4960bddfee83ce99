#include "tests/unit/store/long_inbox.h"

#include "tests/unit/store/fixture.h"

#include <string.h>

static struct store_op *keyed_op(const char *name)
{
    static int sent;
    struct store_op *op = send_op(NULL, name, "data");
    struct send *send = &op->send.send;
    send->type = strdup("job");
    send->key = strdup("k");
    send->dedupe = memory_format("%d", ++sent);
    send->or_start = memory_zeroed(sizeof(*send->or_start));
    *send->or_start = start_of("job", send->dedupe, "");
    return op;
}

void long_inbox_add(int count)
{
    for (int i = 0; i < count; i++)
        submit(keyed_op("bulk"));
    must(store_op_new(STORE_PROBE));
}

void long_inbox_read_and_hand_over(void)
{
    must(keyed_op("urgent"));
    struct run run = load("w");
    struct want want = {WANT_MESSAGES, "urgent", .number = run.instance->messages_through,
                        .through = run.instance->messages_left_through, .limit = 1};
    const struct supply *urgent = &must(fetch_op(&run, want))->fetch.supplies[0];
    cr_assert_eq(urgent->message_count, 1);

    struct store_op *op = finish_op(&run, "");
    struct changes *changes = &op->save.changes;
    *APPEND(changes->consumed, changes->consumed_count) = run.instance->mail[0].number;
    *APPEND(changes->consumed, changes->consumed_count) = urgent->messages[0].number;
    op->save.restart_on_unread = true;
    address_clear(&op->save.address);
    op->save.address = address_of("job");
    cr_assert_eq(must(op)->warning_count, 0);
}
