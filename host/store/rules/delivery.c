/* Carries out each of a webhook's deliveries once. */
#include "common/memory.h"
#include "host/store/rules/rules.h"
#include "host/store/rules/send.h"
#include "host/store/rules/start.h"

/* The oldest are forgotten so many at a time, so that machines seldom contend for the same rows. */
#define FORGOTTEN_AT_ONCE 100

static bool find_earlier(struct transaction *tx, struct store_deliver *deliver)
{
    for (size_t i = 0; i < deliver->mark_count && !deliver->id; i++) {
        const struct value *row = sql_query(
            tx, SQL_DELIVERY_FIND, VALUES(sql_text(deliver->webhook), sql_text(deliver->marks[i])));
        deliver->id = row ? memory_string(row[1].text) : NULL;
    }
    return deliver->id != NULL;
}

static bool carry_out(struct transaction *tx, struct store_deliver *deliver)
{
    if (deliver->send.name) {
        struct store_send outcome = {0};
        bool sent = send_message(tx, &deliver->send, NULL, &outcome, &tx->op->error);
        deliver->id = outcome.id;
        deliver->started = outcome.started;
        return sent;
    }
    store_row row;
    deliver->started = start_instance(tx, &deliver->start, 0, &row, &tx->op->error);
    deliver->id = deliver->started ? memory_string(deliver->start.id) : NULL;
    return deliver->started;
}

/* If two machines take one delivery at the same moment, the table's key fails the transaction of
 * the second, which is tried again and then finds the first. Two deliveries may share a number. */
static void remember(struct transaction *tx, const struct store_deliver *deliver)
{
    struct value webhook = sql_text(deliver->webhook);
    int64_t number = sql_number(tx, SQL_DELIVERY_LAST, VALUES(webhook), 0) + 1;
    for (size_t i = 0; i < deliver->mark_count; i++)
        sql_run(tx, SQL_DELIVERY_ADD,
                VALUES(webhook, sql_text(deliver->marks[i]), sql_integer(number),
                       sql_text(deliver->id)));
    if (number > deliver->kept && number % FORGOTTEN_AT_ONCE == 0)
        sql_run(tx, SQL_DELIVERIES_TRIM, VALUES(webhook, sql_integer(number - deliver->kept)));
}

void delivery_operation(struct transaction *tx)
{
    struct store_deliver *deliver = &tx->op->deliver;
    deliver->duplicate = find_earlier(tx, deliver);
    if (!deliver->duplicate && carry_out(tx, deliver) && deliver->mark_count > 0)
        remember(tx, deliver);
}
