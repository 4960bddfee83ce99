#include "host/store/batch.h"

#include "common/clock.h"
#include "host/store/prefetch.h"
#include "host/store/rules/rules.h"

enum {
    MOST_TRIES = 5,
};

static void probe(struct transaction *tx)
{
    sql_run(tx, SQL_PROBE, NO_VALUES);
}

static const struct {
    void (*apply)(struct transaction *tx);
    bool writes, waits;
    bool alone; /* no other machine writes meanwhile */
} rules[] = {
    [STORE_START] = {start_operation, .writes = true},
    [STORE_SEND] = {send_operation, .writes = true},
    [STORE_CONTROL] = {control_operation, .writes = true},
    [STORE_SHOW] = {show_operation},
    [STORE_LIST] = {list_operation},
    [STORE_HISTORY] = {history_read},
    [STORE_GET] = {history_variable},
    [STORE_COUNTS] = {demand_count},
    [STORE_LOGS] = {log_read},
    [STORE_MOVE] = {move_operation, .writes = true},
    [STORE_SCHEDULES] = {schedule_list},
    [STORE_PURGE] = {purge_operation, .writes = true},
    [STORE_DECLARE] = {schedule_declare, .writes = true, .alone = true},
    [STORE_FIRE] = {schedule_fire, .writes = true},
    [STORE_REGISTER_HOST] = {owner_register_host, .writes = true, .alone = true},
    [STORE_MACHINES] = {machine_list},
    [STORE_PRESENCE] = {machine_presence, .writes = true},
    [STORE_OWNERS] = {owner_list},
    [STORE_RENEW] = {owner_renew, .writes = true},
    [STORE_RECLAIM] = {owner_reclaim, .writes = true},
    [STORE_DETECT] = {demand_detect},
    [STORE_LOG] = {log_append, .writes = true},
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

static bool attempt(struct transaction *tx, struct store_op *ops, const struct intent *intent)
{
    struct driver *driver = tx->driver;
    driver->begin(driver, intent, &tx->now);
    tx->caps_known = false;
    if (tx->repeats)
        probe(tx);
    if (driver->prefetch)
        prefetch_fetch(tx, ops);
    int64_t began = clock_microseconds(CLOCK_MONOTONIC);
    size_t count = 0;
    for (tx->op = ops; tx->op && driver->trouble.code == ERROR_NONE; tx->op = tx->op->next) {
        tx->changing = rules[tx->op->kind].writes;
        rules[tx->op->kind].apply(tx);
        count++;
    }
    int64_t applied = clock_microseconds(CLOCK_MONOTONIC);
    if (driver->commit(driver)) {
        /* Across a network most of the work is round trips, which each half would pay again. */
        if (intent->writes && !driver->prefetch)
            batch_size_note(&tx->batch_size, count, applied - began,
                            clock_microseconds(CLOCK_MONOTONIC) - applied);
        return true;
    }
    for (struct store_op *op = ops; op; op = op->next)
        store_op_reset(op);
    return false;
}

bool batch_run(struct transaction *tx, struct store_op *ops)
{
    struct intent intent = {.writes = tx->repeats, .hurried = tx->repeats};
    for (const struct store_op *op = ops; op; op = op->next) {
        intent.writes |= rules[op->kind].writes;
        intent.alone |= rules[op->kind].alone;
        if (tx->driver->prefetch)
            prefetch_name(&intent, op);
    }
    bool committed = attempt(tx, ops, &intent);
    for (int tries = 1; !committed && tx->driver->retry != RETRY_NONE && tries < MOST_TRIES;
         tries++) {
        intent.alone |= tx->driver->retry == RETRY_ALONE;
        committed = attempt(tx, ops, &intent);
    }
    prefetch_clear(&intent);
    tx->repeats = !committed;
    return committed;
}
