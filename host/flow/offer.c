#include "host/flow/offer.h"

#include "host/flow/explain.h"
#include "host/flow/journal.h"
#include "host/flow/occurrence.h"
#include "host/flow/outcome.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_RECORDS 1000

/* This bounds a frame's own payload together with the records. However their texts are escaped,
 * they then fit a header. */
#define MOST_BYTES ((size_t)64 << 10)

/* An offer has at most this many times what was taken of the last, so that few go to waste. */
#define GROWTH 4

/* To come to a record that has one of these does more than answer it, or depends on more. */
#define NOT_OFFERED                                                                                \
    (ENTRY_UNCLEAN | ENTRY_ONCE_WAIVED | ENTRY_UNDO_WAIVED | ENTRY_RETURNED | ENTRY_AFTER_REFUSAL)

static const struct blob *output_of(const struct node *node)
{
    return kind_table[node->entry.kind].answers_with_data ? node->data : NULL;
}

/* Whether a request for it would be answered at once from what is on disk, and change nothing. */
static bool can_be_offered(const struct node *node)
{
    const struct entry *entry = &node->entry;
    return kind_table[entry->kind].offered && journal_expects(node) && entry_ended(entry) &&
           !entry->interruption && !entry->turn && !(entry->flags & NOT_OFFERED) && node->loaded &&
           !node->advanced && !node->dirty &&
           (!node->left_bytes || entry_has(entry, ENTRY_VALUE_KEPT));
}

/* Whether the next request of its name would find it. `latest` has the last record of each name
 * that is in the offer so far. */
static bool is_next_of_its_name(const struct body *body, struct map *latest, struct node *node)
{
    const char *name = node->entry.name ?: "";
    const struct node *before = map_put(latest, name, node);
    if (before)
        return node->entry.occurrence == before->entry.occurrence + 1;
    return node->entry.occurrence == occurrence_next(body, name);
}

/* The last record that replay expects is left out, so each that is offered is `replaying`. */
static size_t count_offered(const struct body *body, size_t first, size_t bytes)
{
    const struct node *parent = body->node;
    size_t most = MIN(body->offer.most ?: MOST_RECORDS, parent->unvisited - 1), count = 0;
    struct map latest = {0};
    for (; count < most && first + count < parent->child_count; count++) {
        struct node *node = parent->children[first + count];
        bytes += node->bytes;
        if (bytes > MOST_BYTES || !can_be_offered(node) ||
            !is_next_of_its_name(body, &latest, node))
            break;
    }
    map_clear(&latest, NULL);
    return count;
}

static void set_field(json_t **object, const char *key, json_t *value)
{
    if (!*object)
        *object = json_object();
    json_object_set_new_nocheck(*object, key, value);
}

/* What a request must have besides its name, or NULL if that is nothing. */
static json_t *compared_fields(const struct entry *entry)
{
    json_t *fields = NULL;
    if (entry->arguments)
        set_field(&fields, "arguments", json_string(entry->arguments));
    if (entry->digest)
        set_field(&fields, "digest", json_string(entry->digest));
    if (entry->duration)
        set_field(&fields, "duration", json_integer(entry->duration));
    if (entry_has(entry, ENTRY_SECRET))
        set_field(&fields, "secret", json_true());
    if (entry_has(entry, ENTRY_UNDO))
        set_field(&fields, "undo", json_true());
    return fields;
}

/* Its reply's header, or NULL if that says only `replaying`. */
static json_t *reply_fields(const struct node *node)
{
    char *failure = node->entry.code ? explain_failure(node) : NULL;
    json_t *header = outcome_header(node, failure);
    free(failure);
    if (json_object_size(header) == 0) {
        json_decref(header);
        return NULL;
    }
    json_object_set_new(header, "replaying", json_true());
    return header;
}

static json_t *describe(const struct node *node)
{
    const struct entry *entry = &node->entry;
    json_t *item = json_array(), *compared = compared_fields(entry), *reply = reply_fields(node);
    json_array_append_new(item, json_string_nocheck(kind_table[entry->kind].name));
    json_array_append_new(item, entry->name ? json_string(entry->name) : json_null());
    json_array_append_new(item, json_integer((json_int_t)blob_size(output_of(node))));
    if (compared || reply)
        json_array_append_new(item, compared ?: json_object());
    if (reply)
        json_array_append_new(item, reply);
    return item;
}

static char *put(char *end, const struct blob *blob)
{
    return mempcpy(end, blob_data(blob), blob_size(blob));
}

static void fill(struct frame *frame, struct node *const *nodes, size_t count)
{
    json_t *items = json_array();
    size_t size = blob_size(frame->payload);
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(items, describe(nodes[i]));
        size += blob_size(output_of(nodes[i]));
    }
    json_object_set_new(frame->header, "offer", items);
    if (size == blob_size(frame->payload))
        return;

    char *end;
    struct blob *payload = blob_reserve(size, &end);
    end = put(end, frame->payload);
    for (size_t i = 0; i < count; i++)
        end = put(end, output_of(nodes[i]));
    blob_unref(frame->payload);
    frame->payload = payload;
}

static bool is_alone(const struct body *body, const struct node *node)
{
    return !node->concurrent && TAILQ_FIRST(&body->open) == node && !TAILQ_NEXT(node, open_link);
}

void offer_add(struct flow *flow, struct body *body, const struct node *answered,
               struct frame *frame)
{
    /* In a journal without turns, nothing says which operations overlapped. An atomic scope needs
     * its requests' payloads again. */
    if (body->node->unvisited < 2 || !flow->options.offers || !flow->journal.ordered ||
        body->synchronized || body->ending ||
        (answered && !(answered->number && is_alone(body, answered))))
        return;
    size_t first = answered ? journal_position(answered) + 1 : 0;
    body->offer.first = first;
    body->offer.count = count_offered(body, first, blob_size(frame->payload));
    if (body->offer.count > 0)
        fill(frame, body->node->children + first, body->offer.count);
}

void offer_close(struct body *body, size_t taken)
{
    if (body->offer.count > 0)
        body->offer = (struct offer){.most = MIN(MAX(GROWTH * taken, 1), MOST_RECORDS)};
}
