#include "host/store/batch.h"

#include "host/store/rules/rules.h"

static void probe(struct transaction *tx)
{
    sql_run(tx, SQL_PROBE, NO_VALUES);
}

static const struct {
    void (*apply)(struct transaction *tx);
    bool writes, waits;
} rules[] = {
    [STORE_START] = {start_operation, .writes = true},
    [STORE_SEND] = {send_operation, .writes = true},
    [STORE_CONTROL] = {intervention_operation, .writes = true},
    [STORE_SHOW] = {show_operation},
    [STORE_LIST] = {list_operation},
    [STORE_HISTORY] = {reading_history},
    [STORE_GET] = {reading_variable},
    [STORE_COUNTS] = {demand_count},
    [STORE_LOGS] = {tail_read},
    [STORE_MOVE] = {move_operation, .writes = true},
    [STORE_REGISTER_HOST] = {owner_register_host, .writes = true},
    [STORE_OWNERS] = {owner_list},
    [STORE_RENEW] = {owner_renew, .writes = true},
    [STORE_RECLAIM] = {owner_reclaim, .writes = true},
    [STORE_DETECT] = {demand_detect},
    [STORE_LOG] = {tail_append, .writes = true},
    [STORE_FOLDERS] = {folder_list},
    [STORE_FORGET_FOLDER] = {folder_forget, .writes = true},
    [STORE_PROBE] = {probe, .writes = true},
    [STORE_ADD_OWNER] = {owner_add, .writes = true, .waits = true},
    [STORE_DROP_OWNER] = {owner_drop, .writes = true, .waits = true},
    [STORE_CLAIM] = {claim_operation, .writes = true, .waits = true},
    [STORE_SAVE] = {save_operation, .writes = true, .waits = true},
    [STORE_SIGNALS] = {inbox_signals, .waits = true},
};

bool batch_waits(const struct store_op *op)
{
    return rules[op->kind].waits;
}

bool batch_run(struct transaction *tx, struct store_op *ops)
{
    struct driver *driver = tx->driver;
    bool writes = tx->repeats;
    for (const struct store_op *op = ops; op; op = op->next)
        writes |= rules[op->kind].writes;

    driver->begin(driver, writes, tx->repeats, &tx->now);
    tx->caps_known = false;
    if (tx->repeats)
        probe(tx);
    for (tx->op = ops; tx->op && driver->trouble.code == ERROR_NONE; tx->op = tx->op->next)
        rules[tx->op->kind].apply(tx);
    tx->repeats = !driver->commit(driver);

    if (tx->repeats)
        for (struct store_op *op = ops; op; op = op->next)
            store_op_reset(op);
    return !tx->repeats;
}
