#include "host/flow/receive.h"

#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/operate.h"
#include "host/flow/timers.h"

#include <stdlib.h>

struct message {
    struct mail mail;
    TAILQ_ENTRY(message) link;
};

struct mailbox {
    TAILQ_HEAD(message_list, message) messages; /* by number */
    struct node_list receives;
};

static struct mailbox *mailbox_of(struct inbox *inbox, const char *name)
{
    struct mailbox *box = map_get(&inbox->names, name);
    if (!box) {
        box = memory_zeroed(sizeof(*box));
        TAILQ_INIT(&box->messages);
        TAILQ_INIT(&box->receives);
        map_put(&inbox->names, name, box);
    }
    return box;
}

static void stop_waiting(struct flow *flow, struct node *node)
{
    if (!node->queue)
        return;
    TAILQ_REMOVE(node->queue, node, queue_link);
    if (TAILQ_EMPTY(node->queue))
        map_remove(&flow->inbox.awaited, node->entry.name);
    node->queue = NULL;
}

static void take(struct flow *flow, struct node *node, struct mailbox *box, struct message *message)
{
    stop_waiting(flow, node);
    TAILQ_REMOVE(&box->messages, message, link);
    node->entry.mail = message->mail.number;
    node->entry.sent = message->mail.sent;
    node->entry.peer = memory_string(message->mail.sender);
    journal_set_data(node, message->mail.data);
    decide_consume(flow, message->mail.number);
    mail_clear(&message->mail);
    free(message);
    operate_conclude(flow, node, STATE_COMPLETED);
}

/* The time covers a message that was sent before the wait, but had not reached this flow. */
static bool fresh_enough(const struct entry *entry, const struct mail *mail)
{
    return !entry_has(entry, ENTRY_FRESH) ||
           (mail->number > entry->mail && mail->sent >= entry->began);
}

static struct message *first_for(const struct mailbox *box, const struct entry *entry)
{
    if (!entry_has(entry, ENTRY_FRESH))
        return TAILQ_FIRST(&box->messages);
    struct message *first = NULL;
    for (struct message *message = TAILQ_LAST(&box->messages, message_list);
         message && message->mail.number > entry->mail;
         message = TAILQ_PREV(message, message_list, link))
        if (fresh_enough(entry, &message->mail))
            first = message;
    return first;
}

void receive_open(struct flow *flow, struct node *node, const struct ask *ask)
{
    struct entry *entry = &node->entry;
    if (entry_ended(entry)) {
        operate_answer(flow, node);
        return;
    }
    if (node->parent->body->interruption) {
        operate_land(flow, node);
        return;
    }
    bool begins = entry->state == STATE_NEW;
    if (begins) {
        entry->state = STATE_WAITING;
        entry->flags |= ENTRY_BEGUN;
        entry->until = ask->until;
        entry->mail = entry_has(entry, ENTRY_FRESH) ? flow->inbox.last_mail : 0;
        journal_save(flow, node);
    }

    /* However late the instance is loaded, a message wins only if it was sent in time. */
    struct mailbox *box = mailbox_of(&flow->inbox, entry->name);
    struct message *message = first_for(box, entry);
    if (message && (begins || message->mail.sent <= entry->until)) {
        take(flow, node, box, message);
        return;
    }
    node->queue = &box->receives;
    TAILQ_INSERT_TAIL(node->queue, node, queue_link);
    map_put(&flow->inbox.awaited, entry->name, box);
    timers_set(&flow->timers, node);
}

void receive_interrupt(struct flow *flow, struct node *node)
{
    stop_waiting(flow, node);
    operate_land(flow, node);
}

void receive_expire(struct flow *flow, struct node *node)
{
    stop_waiting(flow, node);
    entry_set_error(&node->entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    operate_conclude(flow, node, STATE_TIMED_OUT);
}

static void offer(struct flow *flow, struct message *message)
{
    struct mailbox *box = mailbox_of(&flow->inbox, message->mail.name);
    struct node *node;
    TAILQ_FOREACH (node, &box->receives, queue_link) {
        if (fresh_enough(&node->entry, &message->mail) && message->mail.sent <= node->entry.until) {
            take(flow, node, box, message);
            return;
        }
    }
}

void receive_deliver(struct flow *flow, struct mail *mail)
{
    struct message *message = memory_zeroed(sizeof(*message));
    message->mail = *mail;
    *mail = (struct mail){0};
    flow->inbox.last_mail = message->mail.number;
    struct mailbox *box = mailbox_of(&flow->inbox, message->mail.name);
    TAILQ_INSERT_TAIL(&box->messages, message, link);
    offer(flow, message);
}

struct returned {
    struct message **messages;
    size_t count;
};

static void collect_taken(struct flow *flow, struct node *node, struct returned *returned)
{
    struct entry *entry = &node->entry;
    for (size_t i = 0; i < node->child_count; i++)
        collect_taken(flow, node->children[i], returned);
    if (entry->kind != KIND_RECEIVE || entry->state != STATE_COMPLETED ||
        entry_has(entry, ENTRY_RETURNED))
        return;

    entry->flags |= ENTRY_RETURNED;
    journal_save(flow, node);
    struct message *message = memory_zeroed(sizeof(*message));
    message->mail = (struct mail){
        .number = entry->mail,
        .kind = MAIL_MESSAGE,
        .sent = entry->sent,
        .name = memory_string(entry->name),
        .sender = memory_string(entry->peer),
        .data = blob_ref(node->data),
    };
    *APPEND(returned->messages, returned->count) = message;
}

static int by_number(const void *a, const void *b)
{
    int64_t first = (*(struct message *const *)a)->mail.number;
    int64_t second = (*(struct message *const *)b)->mail.number;
    return (first > second) - (first < second);
}

static void put_back(struct flow *flow, struct message *message)
{
    struct changes *changes = &flow->decisions.changes;
    *APPEND(changes->restored, changes->restored_count) = mail_copy(&message->mail);

    struct mailbox *box = mailbox_of(&flow->inbox, message->mail.name);
    struct message *later = TAILQ_FIRST(&box->messages);
    while (later && later->mail.number < message->mail.number)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, message, link);
    else
        TAILQ_INSERT_TAIL(&box->messages, message, link);
}

void receive_give_back(struct flow *flow, const struct node *race)
{
    struct returned returned = {0};
    for (size_t i = 0; i < race->child_count; i++)
        if (race->children[i]->entry.occurrence != race->entry.winner - 1)
            collect_taken(flow, race->children[i], &returned);
    if (returned.count == 0)
        return;

    qsort(returned.messages, returned.count, sizeof(struct message *), by_number);
    for (size_t i = returned.count; i-- > 0;)
        put_back(flow, returned.messages[i]);
    for (size_t i = 0; i < returned.count; i++)
        offer(flow, returned.messages[i]);
    free(returned.messages);
}

static void add_name(const char *name, void *box, void *names)
{
    (void)box;
    json_array_append_new(names, json_string(name));
}

json_t *receive_awaited(const struct inbox *inbox)
{
    if (inbox->awaited.count == 0)
        return NULL;
    json_t *names = json_array();
    map_each(&inbox->awaited, add_name, names);
    return names;
}

static void free_mailbox(void *value)
{
    struct mailbox *box = value;
    struct message *next;
    for (struct message *message = TAILQ_FIRST(&box->messages); message; message = next) {
        next = TAILQ_NEXT(message, link);
        mail_clear(&message->mail);
        free(message);
    }
    free(box);
}

void receive_clear(struct inbox *inbox)
{
    map_clear(&inbox->awaited, NULL);
    map_clear(&inbox->names, free_mailbox);
}
