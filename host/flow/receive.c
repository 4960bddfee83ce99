#include "host/flow/receive.h"

#include "common/memory.h"
#include "host/flow/decide.h"
#include "host/flow/journal.h"
#include "host/flow/operation.h"
#include "host/flow/timers.h"

#include <stdlib.h>

struct message {
    struct mail item;
    TAILQ_ENTRY(message) link;
};

struct named_queue {
    TAILQ_HEAD(message_list, message) messages; /* by number */
    struct node_list receives;
};

bool receive_parse(struct parsed_request *parsed, int64_t now, struct error *error)
{
    return parse_timeout(parsed, now, error) && parse_flag(parsed, "fresh", ENTRY_FRESH, error);
}

static struct named_queue *queue_named(struct inbox *inbox, const char *name)
{
    struct named_queue *queue = map_get(&inbox->names, name);
    if (!queue) {
        queue = memory_zeroed(sizeof(*queue));
        TAILQ_INIT(&queue->messages);
        TAILQ_INIT(&queue->receives);
        map_put(&inbox->names, name, queue);
    }
    return queue;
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

static void take(struct flow *flow, struct node *node, struct named_queue *queue,
                 struct message *message)
{
    stop_waiting(flow, node);
    TAILQ_REMOVE(&queue->messages, message, link);
    node->entry.message_number = message->item.number;
    node->entry.sent = message->item.sent;
    node->entry.route = message->item.route;
    node->entry.counterpart = memory_string(message->item.sender);
    journal_set_data(node, message->item.data);
    decide_consume(flow, message->item.number);
    mail_clear(&message->item);
    free(message);
    operation_conclude(flow, node, STATE_COMPLETED);
}

/* The number alone is not enough: a message may have been sent before the receive began, and reach
 * this flow only afterwards. */
static bool fresh_enough(const struct entry *entry, const struct mail *item)
{
    return !entry_has(entry, ENTRY_FRESH) ||
           (item->number > entry->message_number && item->sent >= entry->began);
}

static struct message *first_for(const struct named_queue *queue, const struct entry *entry)
{
    if (!entry_has(entry, ENTRY_FRESH))
        return TAILQ_FIRST(&queue->messages);
    struct message *first = NULL;
    for (struct message *message = TAILQ_LAST(&queue->messages, message_list);
         message && message->item.number > entry->message_number;
         message = TAILQ_PREV(message, message_list, link))
        if (fresh_enough(entry, &message->item))
            first = message;
    return first;
}

void receive_open(struct flow *flow, struct node *node, const struct parsed_request *parsed)
{
    struct entry *entry = &node->entry;
    if (entry_ended(entry)) {
        operation_answer(flow, node);
        return;
    }
    if (node->parent->body->interruption) {
        operation_conclude_interrupted(flow, node);
        return;
    }
    bool begins = entry->state == STATE_NEW;
    if (begins) {
        journal_set_state(flow, node, STATE_WAITING);
        entry->flags |= ENTRY_BEGUN;
        entry->until = parsed->until;
        entry->message_number = entry_has(entry, ENTRY_FRESH) ? flow->inbox.last_message : 0;
        journal_save(flow, node);
    }

    /* However late the instance is loaded, a message wins only if it was sent in time. */
    struct named_queue *queue = queue_named(&flow->inbox, entry->name);
    struct message *message = first_for(queue, entry);
    if (message && (begins || message->item.sent <= entry->until)) {
        take(flow, node, queue, message);
        return;
    }
    node->queue = &queue->receives;
    TAILQ_INSERT_TAIL(node->queue, node, queue_link);
    map_put(&flow->inbox.awaited, entry->name, queue);
    timers_set(&flow->timers, node);
}

void receive_interrupt(struct flow *flow, struct node *node)
{
    stop_waiting(flow, node);
    operation_conclude_interrupted(flow, node);
}

void receive_expire(struct flow *flow, struct node *node)
{
    stop_waiting(flow, node);
    entry_set_error(&node->entry, ERROR_TIMEOUT, error_exit_status(ERROR_TIMEOUT), NULL);
    operation_conclude(flow, node, STATE_TIMED_OUT);
}

static void offer(struct flow *flow, struct message *message)
{
    struct named_queue *queue = queue_named(&flow->inbox, message->item.name);
    struct node *node;
    TAILQ_FOREACH (node, &queue->receives, queue_link) {
        if (fresh_enough(&node->entry, &message->item) && message->item.sent <= node->entry.until) {
            take(flow, node, queue, message);
            return;
        }
    }
}

void receive_deliver(struct flow *flow, struct mail *item)
{
    struct message *message = memory_zeroed(sizeof(*message));
    message->item = *item;
    *item = (struct mail){0};
    flow->inbox.last_message = message->item.number;
    struct named_queue *queue = queue_named(&flow->inbox, message->item.name);
    TAILQ_INSERT_TAIL(&queue->messages, message, link);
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
    message->item = (struct mail){
        .number = entry->message_number,
        .kind = MAIL_MESSAGE,
        .sent = entry->sent,
        .route = (enum route)entry->route,
        .name = memory_string(entry->name),
        .sender = memory_string(entry->counterpart),
        .data = blob_ref(node->data),
    };
    *APPEND(returned->messages, returned->count) = message;
}

static int by_number(const void *a, const void *b)
{
    int64_t first = (*(struct message *const *)a)->item.number;
    int64_t second = (*(struct message *const *)b)->item.number;
    return (first > second) - (first < second);
}

static void put_back(struct flow *flow, struct message *message)
{
    struct changes *changes = &flow->decisions.changes;
    *APPEND(changes->restored, changes->restored_count) = mail_copy(&message->item);

    struct named_queue *queue = queue_named(&flow->inbox, message->item.name);
    struct message *later = TAILQ_FIRST(&queue->messages);
    while (later && later->item.number < message->item.number)
        later = TAILQ_NEXT(later, link);
    if (later)
        TAILQ_INSERT_BEFORE(later, message, link);
    else
        TAILQ_INSERT_TAIL(&queue->messages, message, link);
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

static void add_name(const char *name, void *queue, void *names)
{
    (void)queue;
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

static void free_queue(void *value)
{
    struct named_queue *queue = value;
    struct message *next;
    for (struct message *message = TAILQ_FIRST(&queue->messages); message; message = next) {
        next = TAILQ_NEXT(message, link);
        mail_clear(&message->item);
        free(message);
    }
    free(queue);
}

void receive_clear(struct inbox *inbox)
{
    map_clear(&inbox->awaited, NULL);
    map_clear(&inbox->names, free_queue);
}
