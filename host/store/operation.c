#include "host/store/operation.h"

#include "common/memory.h"

#include <stdlib.h>

struct store_op *store_op_new(enum store_op_kind kind)
{
    struct store_op *op = memory_zeroed(sizeof *op);
    op->kind = kind;
    return op;
}

static void drop_text(char **text)
{
    free(*text);
    *text = NULL;
}

static void drop_json(json_t **json)
{
    json_decref(*json);
    *json = NULL;
}

static void drop_blob(struct blob **blob)
{
    blob_unref(*blob);
    *blob = NULL;
}

static void reset_start(struct store_op *op)
{
    op->start.created = false;
}

static void clear_start(struct store_op *op)
{
    start_clear(&op->start.start);
}

static void reset_send(struct store_op *op)
{
    free(op->send.id);
    op->send = (struct store_send){.send = op->send.send};
}

static void clear_send(struct store_op *op)
{
    send_clear(&op->send.send);
}

static void clear_control(struct store_op *op)
{
    free(op->control.id);
    free(op->control.sender);
    blob_unref(op->control.data);
}

static void reset_show(struct store_op *op)
{
    drop_text(&op->show.type);
    drop_text(&op->show.reason);
    drop_json(&op->show.description);
    drop_blob(&op->show.input);
    drop_blob(&op->show.result);
}

static void clear_show(struct store_op *op)
{
    free(op->show.id);
}

static void reset_list(struct store_op *op)
{
    drop_json(&op->list.instances);
    op->list.count = op->list.next = 0;
}

static void clear_list(struct store_op *op)
{
    free(op->list.type);
    free(op->list.prefix);
    json_decref(op->list.labels);
}

static void reset_history(struct store_op *op)
{
    struct store_history *history = &op->history;
    for (size_t i = 0; i < history->record_count; i++)
        record_clear(&history->records[i]);
    free(history->records);
    json_decref(history->events);
    *history =
        (struct store_history){.id = history->id, .after = history->after, .limit = history->limit};
}

static void clear_history(struct store_op *op)
{
    free(op->history.id);
}

static void reset_get(struct store_op *op)
{
    drop_blob(&op->get.value);
}

static void clear_get(struct store_op *op)
{
    free(op->get.id);
    free(op->get.name);
}

static void reset_counts(struct store_op *op)
{
    drop_json(&op->counts.types);
    drop_json(&op->counts.schedules);
}

static void reset_logs(struct store_op *op)
{
    drop_json(&op->logs.lines);
}

static void clear_logs(struct store_op *op)
{
    free(op->logs.id);
}

static void reset_move(struct store_op *op)
{
    op->move.moved = 0;
    op->move.more = false;
}

static void clear_move(struct store_op *op)
{
    free(op->move.id);
    address_clear(&op->move.address);
}

static void reset_machines(struct store_op *op)
{
    drop_json(&op->machines.machines);
}

static void reset_presence(struct store_op *op)
{
    drop_json(&op->presence.namesakes);
}

static void clear_presence(struct store_op *op)
{
    free(op->presence.process);
    json_decref(op->presence.dead);
}

static void reset_hint(struct store_op *op)
{
    drop_json(&op->hint.ended);
}

static void reset_schedules(struct store_op *op)
{
    drop_json(&op->schedules.types);
}

static void reset_purge(struct store_op *op)
{
    op->purge.purged = 0;
    op->purge.next = (struct store_cursor){0};
}

static void clear_purge(struct store_op *op)
{
    free(op->purge.type);
}

static void clear_declare(struct store_op *op)
{
    for (size_t i = 0; i < op->declare.count; i++) {
        free(op->declare.schedules[i].type);
        free(op->declare.schedules[i].name);
        free(op->declare.schedules[i].rule);
    }
    free(op->declare.schedules);
}

static void reset_fire(struct store_op *op)
{
    drop_text(&op->fire.started);
    drop_json(&op->fire.skips);
}

static void clear_fire(struct store_op *op)
{
    address_clear(&op->fire.address);
    free(op->fire.name);
    blob_unref(op->fire.input);
}

static void clear_log(struct store_op *op)
{
    blob_unref(op->log.lines);
}

static void reset_folders(struct store_op *op)
{
    drop_json(&op->folders.folders);
}

static void clear_forget_folder(struct store_op *op)
{
    free(op->forget_folder.name);
}

static void clear_register_host(struct store_op *op)
{
    for (size_t i = 0; i < op->register_host.caps_count; i++) {
        free(op->register_host.caps[i].type);
        address_clear(&op->register_host.caps[i].on_failure);
    }
    free(op->register_host.caps);
    free(op->register_host.type);
    json_decref(op->register_host.activations);
}

static void reset_owners(struct store_op *op)
{
    drop_json(&op->owners.owners);
}

static void reset_renew(struct store_op *op)
{
    drop_json(&op->renew.owners);
}

static void reset_reclaim(struct store_op *op)
{
    drop_json(&op->reclaim.instances);
}

static void reset_detect(struct store_op *op)
{
    struct store_detect *detect = &op->detect;
    for (size_t i = 0; i < detect->demand_count; i++)
        address_clear(&detect->demands[i].address);
    free(detect->demands);
    free(detect->held);
    *detect = (struct store_detect){.count_up_to = detect->count_up_to};
}

static void clear_add_owner(struct store_op *op)
{
    address_clear(&op->add_owner.address);
    free(op->add_owner.process);
}

static void clear_drop_owner(struct store_op *op)
{
    free(op->drop_owner.reason);
}

static void reset_claim(struct store_op *op)
{
    struct store_claim *claim = &op->claim;
    for (size_t i = 0; i < claim->loaded_count; i++)
        instance_clear(&claim->loaded[i].instance);
    free(claim->loaded);
    claim->loaded = NULL;
    claim->loaded_count = 0;
    claim->more = false;
}

static void clear_save(struct store_op *op)
{
    address_clear(&op->save.address);
    changes_clear(&op->save.changes);
    standing_clear(&op->save.standing);
    free(op->save.crash);
}

static void reset_signals(struct store_op *op)
{
    struct store_signals *signals = &op->signals;
    for (size_t i = 0; i < signals->mail_count; i++)
        mail_clear(&signals->mail[i]);
    free(signals->mail);
    *signals = (struct store_signals){
        .row = signals->row, .fence = signals->fence, .after = signals->after};
}

static const struct {
    void (*clear_in)(struct store_op *op);
    void (*reset_out)(struct store_op *op);
} kinds[] = {
    [STORE_START] = {clear_start, reset_start},
    [STORE_SEND] = {clear_send, reset_send},
    [STORE_CONTROL] = {clear_control, NULL},
    [STORE_SHOW] = {clear_show, reset_show},
    [STORE_LIST] = {clear_list, reset_list},
    [STORE_HISTORY] = {clear_history, reset_history},
    [STORE_GET] = {clear_get, reset_get},
    [STORE_COUNTS] = {NULL, reset_counts},
    [STORE_LOGS] = {clear_logs, reset_logs},
    [STORE_MOVE] = {clear_move, reset_move},
    [STORE_SCHEDULES] = {NULL, reset_schedules},
    [STORE_PURGE] = {clear_purge, reset_purge},
    [STORE_DECLARE] = {clear_declare, NULL},
    [STORE_FIRE] = {clear_fire, reset_fire},
    [STORE_REGISTER_HOST] = {clear_register_host, NULL},
    [STORE_MACHINES] = {NULL, reset_machines},
    [STORE_PRESENCE] = {clear_presence, reset_presence},
    [STORE_OWNERS] = {NULL, reset_owners},
    [STORE_RENEW] = {NULL, reset_renew},
    [STORE_RECLAIM] = {NULL, reset_reclaim},
    [STORE_DETECT] = {NULL, reset_detect},
    [STORE_LOG] = {clear_log, NULL},
    [STORE_FOLDERS] = {NULL, reset_folders},
    [STORE_FORGET_FOLDER] = {clear_forget_folder, NULL},
    [STORE_PROBE] = {NULL, NULL},
    [STORE_ADD_OWNER] = {clear_add_owner, NULL},
    [STORE_DROP_OWNER] = {clear_drop_owner, NULL},
    [STORE_CLAIM] = {NULL, reset_claim},
    [STORE_SAVE] = {clear_save, NULL},
    [STORE_SIGNALS] = {NULL, reset_signals},
    [STORE_HINT] = {NULL, reset_hint},
};

void store_op_trim_notices(struct store_op *op, size_t count)
{
    while (op->notice_count > count) {
        struct store_notice *notice = &op->notices[--op->notice_count];
        free(notice->id);
        address_clear(&notice->address);
    }
}

void store_op_reset(struct store_op *op)
{
    if (kinds[op->kind].reset_out)
        kinds[op->kind].reset_out(op);
    store_op_trim_notices(op, 0);
    free(op->notices);
    op->notices = NULL;
    op->error.code = ERROR_NONE;
    op->error.message[0] = '\0';
}

void store_op_free(struct store_op *op)
{
    if (!op)
        return;
    store_op_reset(op);
    if (kinds[op->kind].clear_in)
        kinds[op->kind].clear_in(op);
    json_decref(op->permitted);
    free(op);
}
