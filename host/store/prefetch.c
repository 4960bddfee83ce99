#include "host/store/prefetch.h"

#include "common/memory.h"

#include <stdlib.h>

static void name(struct intent *intent, enum naming naming, struct value value)
{
    if (value.type != VALUE_NULL)
        *APPEND(intent->names[naming].items, intent->names[naming].count) = value;
}

static void name_start(struct intent *intent, const struct start *start)
{
    name(intent, LOOK_IDS, sql_text(start->id));
    intent->starts++;
}

static void name_send(struct intent *intent, const struct send *send)
{
    name(intent, LOCK_IDS, sql_text(send->id));
    if (!send->id && send->type && send->key) {
        name(intent, LOCK_BOUND_TYPES, sql_text(send->type));
        name(intent, LOCK_BOUND_KEYS, sql_text(send->key));
    }
    if (send->or_start)
        name_start(intent, send->or_start);
}

static void name_action(struct intent *intent, const struct action *action)
{
    if (action->kind == ACTION_START || action->kind == ACTION_CALL)
        name_start(intent, &action->start);
    else if (action->kind == ACTION_SEND)
        name_send(intent, &action->send);
    else if (action->kind == ACTION_CANCEL || action->kind == ACTION_CANCEL_CHILD ||
             action->kind == ACTION_JOIN || (action->kind == ACTION_LEAVE && action->name))
        name(intent, LOCK_IDS, sql_text(action->name));
}

static void name_save(struct intent *intent, const struct store_save *save)
{
    name(intent, LOCK_NUMBERS, sql_integer(save->row));
    if (instance_status_finished(save->standing.status))
        name(intent, LOCK_PARENTS_OF, sql_integer(save->row));
    for (size_t i = 0; i < save->changes.action_list_count; i++)
        for (size_t j = 0; j < save->changes.action_lists[i].action_count; j++)
            name_action(intent, &save->changes.action_lists[i].actions[j]);
}

void prefetch_name(struct intent *intent, const struct store_op *op)
{
    switch (op->kind) {
    case STORE_START:
        name_start(intent, &op->start.start);
        break;
    case STORE_SEND:
        name_send(intent, &op->send.send);
        break;
    case STORE_SAVE:
        name_save(intent, &op->save);
        break;
    case STORE_CONTROL:
        name(intent, LOCK_IDS, sql_text(op->control.id));
        break;
    case STORE_RERUN:
        name(intent, LOCK_IDS, sql_text(op->rerun.id));
        name_start(intent, &op->rerun.start);
        break;
    case STORE_MOVE:
        name(intent, LOCK_IDS, sql_text(op->move.id));
        break;
    case STORE_LOG:
        name(intent, LOCK_NUMBERS, sql_integer(op->log.row));
        break;
    case STORE_DROP_OWNER:
        name(intent, LOCK_HELD_BY, sql_text(op->drop_owner.owner));
        break;
    case STORE_SHOW:
        name(intent, LOOK_IDS, sql_text(op->show.id));
        break;
    case STORE_FETCH:
        name(intent, LOOK_NUMBERS, sql_integer(op->fetch.row));
        break;
    case STORE_SIGNALS:
        name(intent, LOOK_NUMBERS, sql_integer(op->signals.row));
        break;
    default:
        break;
    }
}

void prefetch_clear(struct intent *intent)
{
    for (size_t i = 0; i < NAMING_COUNT; i++)
        free(intent->names[i].items);
}

void prefetch_fetch(struct transaction *tx, const struct store_op *ops)
{
    store_row *finished = NULL;
    size_t count = 0;
    for (const struct store_op *op = ops; op; op = op->next) {
        const struct value *row =
            op->kind == STORE_SHOW && op->show.outcome_only
                ? sql_query(tx, SQL_INSTANCE_FIND, VALUES(sql_text(op->show.id)))
                : NULL;
        if (row && row[STATE_FINISHED].type != VALUE_NULL)
            *APPEND(finished, count) = row[STATE_NUMBER].integer;
    }
    sql_prefetch(tx, SQL_RESULT_SIZE, finished, count, VALUES(EACH_ROW));
    sql_prefetch(tx, SQL_RESULT_READ, finished, count, VALUES(EACH_ROW));
    free(finished);
}
