#include "host/flow/transfer.h"

#include "common/memory.h"
#include "common/text.h"
#include "host/flow/decide.h"
#include "host/flow/fit.h"
#include "host/flow/journal.h"
#include "host/flow/operate.h"
#include "host/flow/scope.h"
#include "host/flow/values.h"
#include "host/flow/wording.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static struct transfer *new_transfer(struct flow *flow, int64_t record)
{
    struct changes *changes = &flow->decisions.changes;
    struct transfer *transfer = APPEND(changes->transfers, changes->transfer_count);
    transfer->record = record;
    return transfer;
}

static char *child_id(const struct flow *flow, const struct node *node)
{
    if (node->entry.round)
        return memory_format("%s-%" PRId64 ".%" PRId64, flow->incarnation, node->number,
                             node->entry.round);
    return memory_format("%s-%" PRId64, flow->incarnation, node->number);
}

static struct action make_action(const struct flow *flow, const struct node *node,
                                 const struct ask *ask, struct blob *payload)
{
    if (ask->kind == KIND_BIND)
        return (struct action){.kind = ACTION_BIND, .name = memory_string(ask->name)};
    if (ask->kind == KIND_LABEL)
        return (struct action){
            .kind = ACTION_LABEL,
            .variable = {memory_string(ask->name), blob_copy(ask->value, strlen(ask->value))},
        };

    struct action action = {0};
    struct error error;
    const json_t *header = ask->request->header;
    char *id = child_id(flow, node);
    bool valid;
    if (ask->kind == KIND_SEND) {
        action.kind = ACTION_SEND;
        valid = send_from_request(&action.send, header, payload, id, &error);
        free(action.send.sender);
        action.send.sender = memory_string(flow->id);
    } else {
        action.kind = ask->kind == KIND_CALL ? ACTION_CALL : ACTION_START;
        valid = start_from_request(&action.start, header, payload, id, node->entry.began, &error);
    }
    assert(valid); /* ask_read() has been through the same request */
    free(id);
    return action;
}

static void note_peer(struct node *node, const struct action *action)
{
    node->entry.peer =
        memory_string(action->kind == ACTION_SEND ? action->send.id : action->start.id);
}

/* The action is made again from the request at each replay, until the scope commits. */
static void defer(struct flow *flow, struct node *node, const struct ask *ask, struct group *atomic)
{
    bool begins = node->entry.state == STATE_NEW;
    if (begins) {
        journal_set_data(node, ask->request->payload);
        journal_conclude(flow, node, STATE_COMPLETED);
    }
    if (node->entry.state == STATE_COMPLETED) {
        struct deferred *deferred = APPEND(atomic->deferred, atomic->deferred_count);
        *deferred = (struct deferred){node, make_action(flow, node, ask, node->data)};
        if (begins)
            note_peer(node, &deferred->action);
    }
    operate_answer(flow, node);
}

void transfer_open(struct flow *flow, struct node *node, const struct ask *ask)
{
    struct entry *entry = &node->entry;
    struct group *atomic = journal_atomic_around(node);
    if (atomic) {
        defer(flow, node, ask, atomic);
        return;
    }
    if (entry->state == STATE_NEW) {
        entry->state = entry->kind == KIND_CALL ? STATE_WAITING : STATE_RUNNING;
        journal_save(flow, node);
        struct transfer *transfer = new_transfer(flow, node->number);
        struct action *action = APPEND(transfer->actions, transfer->action_count);
        *action = make_action(flow, node, ask, ask->request->payload);
        note_peer(node, action);
    }
    if (entry_ended(entry))
        operate_answer(flow, node);
    else if (entry->kind != KIND_CALL)
        decide_busy(flow, &node->busy, true);
    else if (node->parent->body->interruption)
        transfer_interrupt_call(flow, node);
}

void transfer_interrupt_call(struct flow *flow, struct node *node)
{
    struct transfer *transfer = new_transfer(flow, 0);
    *APPEND(transfer->actions, transfer->action_count) =
        (struct action){.kind = ACTION_CANCEL, .name = memory_string(node->entry.peer)};
    operate_land(flow, node);
}

void transfer_pin(struct flow *flow, const struct body *body, uint64_t caller)
{
    /* Not the id, which is the user's text and may be used again. */
    if (!flow->folder) {
        flow->folder = memory_string(flow->incarnation);
        struct transfer *transfer = new_transfer(flow, 0);
        *APPEND(transfer->actions, transfer->action_count) =
            (struct action){.kind = ACTION_PIN, .name = memory_string(flow->folder)};
    }
    json_t *reply = json_pack("{ss}", "folder", flow->folder);
    decide_reply(flow, caller, fit_mark_replaying(flow, body->node, reply), NULL);
}

static int by_number(const void *a, const void *b)
{
    int64_t first = ((const struct deferred *)a)->node->number;
    int64_t second = ((const struct deferred *)b)->node->number;
    return (first > second) - (first < second);
}

static void write_value(const char *name, void *set, void *flow)
{
    values_write(flow, name, ((struct node *)set)->data);
}

static void put_value(const char *name, void *set, void *flow)
{
    values_put(flow, name, ((struct node *)set)->data);
}

static void add_value(const char *name, void *set, void *context)
{
    struct transfer *transfer = context;
    *APPEND(transfer->actions, transfer->action_count) = (struct action){
        .kind = ACTION_SET,
        .variable = {memory_string(name), blob_ref(((struct node *)set)->data)},
    };
}

bool transfer_commit(struct flow *flow, struct node *scope)
{
    struct group *group = journal_group(scope);
    /* Writes alone cannot be refused, so there is no outcome to wait for. */
    if (group->deferred_count == 0) {
        map_each(&group->written, write_value, flow);
        return true;
    }
    struct transfer *transfer = new_transfer(flow, scope->number);
    map_each(&group->written, add_value, transfer);
    qsort(group->deferred, group->deferred_count, sizeof(*group->deferred), by_number);
    for (size_t i = 0; i < group->deferred_count; i++) {
        *APPEND(transfer->actions, transfer->action_count) = group->deferred[i].action;
        group->deferred[i].action = (struct action){0};
    }
    scope->entry.flags |= ENTRY_COMMITTING;
    journal_save(flow, scope);
    return false;
}

void transfer_discard(struct group *group)
{
    for (size_t i = 0; i < group->deferred_count; i++) {
        struct action *action = &group->deferred[i].action;
        start_clear(&action->start);
        send_clear(&action->send);
        variable_clear(&action->variable);
        free(action->name);
    }
    free(group->deferred);
    group->deferred = NULL;
    group->deferred_count = 0;
    map_clear(&group->written, NULL);
}

static bool awaits(const struct node *node, const struct mail *mail)
{
    const struct entry *entry = &node->entry;
    if (entry->state != STATE_RUNNING && entry->state != STATE_WAITING)
        return false;
    /* A call that was set back and made again may still hear from its first child. */
    if (entry->kind == KIND_CALL)
        return !mail->name || !entry->peer || strcmp(mail->name, entry->peer) == 0;
    return entry_has(entry, ENTRY_COMMITTING) ||
           (entry->kind >= KIND_LABEL && entry->kind <= KIND_SEND);
}

void transfer_outcome(struct flow *flow, const struct mail *mail)
{
    struct node *node = journal_record(flow, mail->record);
    if (!node || !awaits(node, mail))
        return;
    struct entry *entry = &node->entry;
    if (mail->code != ERROR_NONE) {
        char *text = text_from_bytes(blob_data(mail->data), blob_size(mail->data));
        char *message = wording_tail(text);
        entry_set_error(entry, mail->code, error_exit_status(mail->code), message);
        free(message);
        free(text);
    }

    if (entry->kind == KIND_SCOPE) {
        if (mail->code == ERROR_NONE)
            map_each(&journal_group(node)->written, put_value, flow);
        scope_committed(flow, node);
        return;
    }
    if (entry->kind == KIND_SEND && !entry->peer)
        entry->peer = memory_string(mail->name);
    if (entry->kind == KIND_CALL && mail->code == ERROR_NONE)
        journal_set_data(node, mail->data);
    journal_conclude(flow, node, mail->code == ERROR_NONE ? STATE_COMPLETED : STATE_FAILED);
    if (node->open)
        operate_answer(flow, node);
}
