#include "host/flow/journal.h"

#include "common/clock.h"
#include "common/limits.h"
#include "common/memory.h"
#include "host/flow/turn.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define KEY_SIZE (LIMIT_NAME_BYTES + 64)

/* Nobody reads a key, so a number is written as is quickest: in base 64, lowest digit first. */
static char *put_number(char *end, uint64_t number)
{
    for (; number > 0; number /= 64)
        *end++ = (char)('0' + number % 64);
    *end++ = ' ';
    return end;
}

static const char *make_key(char key[KEY_SIZE], int64_t parent, enum kind kind, const char *name,
                            int64_t occurrence)
{
    bool operation = kind_is_operation(kind);
    char *end = put_number(key, (uint64_t)parent);
    end = put_number(end, operation ? 0 : (uint64_t)kind + 1);
    end = put_number(end, (uint64_t)occurrence);
    if (name && (operation || kind == KIND_PATCHED))
        end = mempcpy(end, name, strnlen(name, (size_t)(key + KEY_SIZE - 1 - end)));
    *end = '\0';
    return key;
}

static size_t length(const char *text)
{
    return text ? strlen(text) : 0;
}

static size_t data_bytes(const struct node *node)
{
    return blob_size(node->data) + node->left_bytes;
}

static void count_bytes(struct journal *journal, struct node *node)
{
    size_t bytes = (entry_has(&node->entry, ENTRY_VALUE_KEPT) ? 0 : data_bytes(node)) +
                   length(node->entry.arguments) + length(node->entry.digest) +
                   length(node->entry.principal) + length(node->entry.from_group) +
                   length(node->entry.message) + entry_errors_bytes(&node->entry) +
                   length(node->entry.ran_with) + length(node->entry.headers) +
                   length(node->entry.trace);
    for (size_t i = 0; i < json_array_size(node->entry.others); i++)
        bytes += json_string_length(json_array_get(node->entry.others, i));
    for (const struct node *above = node; above; above = above->parent)
        bytes += length(above->entry.name);
    journal->bytes += bytes - node->bytes;
    node->bytes = bytes;
}

static struct node *make_node(struct journal *journal, struct node *parent, struct entry entry)
{
    struct node *node = memory_zeroed(sizeof(*node));
    node->entry = entry;
    node->parent = parent;
    TAILQ_INIT(&node->undos);
    *APPEND(journal->nodes, journal->node_count) = node;
    return node;
}

static void assign_number(struct journal *journal, struct node *node)
{
    const struct entry *entry = &node->entry;
    *APPEND(journal->records, journal->record_count) = node;
    node->number = (int64_t)journal->record_count;
    *APPEND(node->parent->children, node->parent->child_count) = node;
    char key[KEY_SIZE];
    if (!entry_has(entry, ENTRY_REPLACED))
        map_put(&journal->keys,
                make_key(key, entry->parent, entry->kind, entry->name, entry->occurrence), node);
}

static bool may_hold(const struct node *parent, enum kind kind)
{
    enum kind above = parent->entry.kind;
    if (kind == KIND_BRANCH)
        return above == KIND_PARALLEL;
    if (kind == KIND_UNDO)
        return kind_table[above].undos_ended != NULL;
    return kind_table[above].holds_operations;
}

static bool load_record(struct flow *flow, const struct record *record)
{
    struct journal *journal = &flow->journal;
    struct entry entry;
    if (record->number != (int64_t)journal->record_count + 1 ||
        !entry_decode(record->entry, &entry, NULL))
        return false;
    struct node *parent = entry.parent ? journal_record(flow, entry.parent) : flow->root;
    if (!parent || !may_hold(parent, entry.kind)) {
        entry_clear(&entry);
        return false;
    }

    struct node *node = make_node(journal, parent, entry);
    node->data = blob_ref(record->data);
    node->left_bytes = record->left_bytes;
    journal->left_bytes += record->left_bytes;
    journal->may_want |= record->left_bytes > 0;
    node->loaded = true;
    if (entry_has(&entry, ENTRY_VALUE_KEPT))
        journal->kept_values_bytes += data_bytes(node);
    assign_number(journal, node);
    count_bytes(journal, node);
    if (journal_expects(node))
        parent->unvisited++;
    if (entry.end_order > journal->last_end_order)
        journal->last_end_order = entry.end_order;
    journal->last_turn = MAX(journal->last_turn, MAX(entry.turn, entry.begin_turn));
    return true;
}

bool journal_load(struct flow *flow, const struct instance *instance, struct error *error)
{
    struct entry workflow = {.kind = KIND_WORKFLOW, .state = STATE_RUNNING, .until = NEVER};
    flow->root = make_node(&flow->journal, NULL, workflow);
    flow->root->loaded = true;
    for (size_t i = 0; i < instance->record_count; i++)
        if (!load_record(flow, &instance->records[i]))
            return error_set(error, ERROR_INVALID,
                             "record %zu of the journal is missing, damaged or from a newer Rouse",
                             i + 1);
    const struct node *first = journal_record(flow, 1);
    flow->journal.ordered = flow->options.ordered && (!first || first->entry.ordered);
    return true;
}

void journal_clear(struct journal *journal)
{
    for (size_t i = 0; i < journal->node_count; i++)
        model_free_node(journal->nodes[i]);
    free(journal->nodes);
    free(journal->records);
    free(journal->dirty);
    map_clear(&journal->keys, NULL);
    *journal = (struct journal){0};
}

struct node *journal_find(const struct flow *flow, const struct node *parent, enum kind kind,
                          const char *name, int64_t occurrence)
{
    char key[KEY_SIZE];
    return map_get(&flow->journal.keys, make_key(key, parent->number, kind, name, occurrence));
}

struct node *journal_record(const struct flow *flow, int64_t number)
{
    bool exists = number >= 1 && number <= (int64_t)flow->journal.record_count;
    return exists ? flow->journal.records[number - 1] : NULL;
}

static int by_number(const void *node, const void *item)
{
    int64_t wanted = ((const struct node *)node)->number;
    int64_t found = (*(struct node *const *)item)->number;
    return (wanted > found) - (wanted < found);
}

static bool is_finished_undo(const struct node *node)
{
    return node->entry.kind == KIND_UNDO && node->entry.state == STATE_COMPLETED &&
           !journal_replays_undos(node->parent);
}

bool journal_is_entered(const struct node *node)
{
    for (; node; node = node->parent)
        if (entry_has(&node->entry, ENTRY_SKIPPABLE | ENTRY_REPLACED) || is_finished_undo(node))
            return false;
    return true;
}

size_t journal_position(const struct node *node)
{
    struct node **first = node->parent->children;
    struct node **found = (struct node **)bsearch(node, (void *)first, node->parent->child_count,
                                                  sizeof(struct node *), by_number);
    return (size_t)(found - first);
}

struct node *journal_add(struct flow *flow, struct node *parent, enum kind kind, const char *name,
                         int64_t occurrence)
{
    struct entry entry = {
        .kind = kind,
        .parent = parent->number,
        .name = memory_string(name),
        .occurrence = occurrence,
        .began = flow->now,
        .ended = NEVER,
        .until = NEVER,
    };
    struct node *node = make_node(&flow->journal, parent, entry);
    node->visited = true;
    return node;
}

bool journal_expects(const struct node *node)
{
    const struct entry *entry = &node->entry;
    return !node->visited && kind_is_operation(entry->kind) && entry->state != STATE_NEW &&
           !entry_has(entry, ENTRY_SKIPPABLE) && !entry_has(entry, ENTRY_REPLACED) &&
           !entry_has(entry, ENTRY_REFUSED);
}

bool journal_replays_undos(const struct node *node)
{
    while ((node = node->parent))
        if (entry_has(&node->entry, ENTRY_ATOMIC) && !entry_ended(&node->entry))
            return true;
    return false;
}

void journal_visit(struct node *node)
{
    if (journal_expects(node))
        node->parent->unvisited--;
    node->visited = true;
}

void journal_save(struct flow *flow, struct node *node)
{
    struct journal *journal = &flow->journal;
    if (!node->number)
        assign_number(journal, node);
    if (!node->dirty)
        *APPEND(journal->dirty, journal->dirty_count) = node;
    node->dirty = true;
    count_bytes(journal, node);
}

void journal_set_state(const struct flow *flow, struct node *node, enum state state)
{
    struct entry *entry = &node->entry;
    moves_check(state_table, entry->state, state, "instance %s: %s \"%s\"", flow->id,
                kind_table[entry->kind].name, entry->name ? entry->name : "");
    entry->state = state;
}

void journal_conclude(struct flow *flow, struct node *node, enum state state)
{
    journal_set_state(flow, node, state);
    node->entry.ended = flow->now;
    if (kind_table[node->entry.kind].has_end_order)
        node->entry.end_order = ++flow->journal.last_end_order;
    turn_take(flow, node);
    node->advanced = true;
    journal_save(flow, node);
}

void journal_set_data(struct flow *flow, struct node *node, struct blob *data)
{
    flow->journal.left_bytes -= node->left_bytes;
    node->left_bytes = 0;
    struct blob *old = node->data;
    node->data = blob_ref(data);
    blob_unref(old);
}

void journal_keep_value(struct flow *flow, struct node *node, struct blob *value)
{
    if (flow->journal.kept_values_bytes + blob_size(value) > LIMIT_KEPT_VALUES_BYTES)
        return;
    flow->journal.kept_values_bytes += blob_size(value);
    node->entry.flags |= ENTRY_VALUE_KEPT;
    journal_set_data(flow, node, value);
}

static bool is_in_race(const struct node *node)
{
    while (node && (!entry_has(&node->entry, ENTRY_ANY) || node->entry.state == STATE_COMPLETED))
        node = node->parent;
    return node != NULL;
}

static bool is_worth_leaving(const struct flow *flow, const struct node *node)
{
    enum kind kind = node->entry.kind;
    size_t spare = flow->options.spare_bytes;
    return spare && blob_size(node->data) > spare &&
           (kind == KIND_CALL || kind == KIND_JOIN || kind == KIND_ASK || kind == KIND_GET ||
            (kind == KIND_RECEIVE && !is_in_race(node)));
}

void journal_leave_data(struct flow *flow, struct node *node)
{
    if (!node->data || node->dirty || node->open || !(node->spent || is_worth_leaving(flow, node)))
        return;
    size_t size = blob_size(node->data);
    journal_set_data(flow, node, NULL);
    node->left_bytes = size;
    flow->journal.left_bytes += size;
    flow->journal.may_want |= !node->visited;
}

void journal_supply(struct flow *flow, struct node *node, struct blob *data)
{
    if (node->left_bytes)
        journal_set_data(flow, node, data);
}

struct group *journal_group(struct node *node)
{
    if (!node->group)
        node->group = memory_zeroed(sizeof(*node->group));
    return node->group;
}

struct group *journal_atomic_around(const struct node *node)
{
    struct node *scope = node->parent->body->synchronized;
    return scope && entry_has(&scope->entry, ENTRY_ATOMIC) ? journal_group(scope) : NULL;
}

bool journal_has_room(const struct flow *flow, const struct node *parent, int64_t count,
                      struct error *error)
{
    size_t scale = 1;
    for (; parent; parent = parent->parent)
        if (parent->entry.kind == KIND_UNDO)
            scale = 4;
    if (flow->journal.record_count + (size_t)count > scale * LIMIT_JOURNAL_OPERATIONS)
        return error_set(error, ERROR_LIMIT,
                         "the journal would pass its limit of %d operations; `continue` empties it",
                         LIMIT_JOURNAL_OPERATIONS);
    if (flow->journal.bytes >= scale * LIMIT_JOURNAL_BYTES)
        return error_set(error, ERROR_LIMIT,
                         "the journal has reached its limit of %zu MiB; `continue` empties it",
                         LIMIT_JOURNAL_BYTES >> 20);
    return true;
}

json_t *journal_path(const struct node *node)
{
    json_t *path = node->parent->parent ? json_array() : NULL;
    for (const struct node *above = node->parent; above; above = above->parent)
        if (above->entry.name)
            json_array_insert_new(path, 0, json_string(above->entry.name));
    return path;
}

void journal_take(struct flow *flow, struct changes *changes)
{
    struct journal *journal = &flow->journal;
    for (size_t i = 0; i < journal->dirty_count; i++) {
        struct node *node = journal->dirty[i];
        node->dirty = false;
        node->entry.ordered = node->number == 1 && journal->ordered;
        *APPEND(changes->records, changes->record_count) = (struct record){
            .number = node->number,
            .entry = entry_encode(&node->entry, journal_path(node)),
            .data = blob_ref(node->data),
            .left_bytes = node->left_bytes,
        };
        journal_leave_data(flow, node);
    }
    free(journal->dirty);
    journal->dirty = NULL;
    journal->dirty_count = 0;
}
