#include "tests/unit/flow/stored.h"

#include "common/memory.h"

#include <assert.h>
#include <string.h>

void stored_init(struct stored *stored)
{
    *stored = (struct stored){0};
    stored->instance.id = memory_string("job");
    stored->instance.incarnation = memory_string("first");
    stored->instance.input = blob_copy("input", strlen("input"));
}

static struct record copy_record(const struct record *record)
{
    return (struct record){record->number, blob_ref(record->entry), blob_ref(record->data), 0};
}

static struct variable copy_variable(const struct variable *variable)
{
    return (struct variable){memory_string(variable->name), blob_ref(variable->value)};
}

static struct try_note copy_note(const struct try_note *note)
{
    struct try_note copy = *note;
    copy.key = memory_string(note->key);
    copy.name = memory_string(note->name);
    copy.path = memory_string(note->path);
    copy.arguments = memory_string(note->arguments);
    copy.progress = memory_string(note->progress);
    return copy;
}

struct instance stored_load(const struct stored *stored)
{
    const struct instance *kept = &stored->instance;
    struct instance copy = {
        .id = memory_string(kept->id),
        .incarnation = memory_string(kept->incarnation),
        .starter = starter_copy(&(struct starter){"user", "ann", "7"}),
        .folder = memory_string(kept->folder),
        .input = blob_ref(kept->input),
        .cancelled = kept->cancelled,
        .cancelled_now = kept->cancelled_now,
        .deadline = kept->deadline,
        .crashed = kept->crashed,
    };
    for (size_t i = 0; i < kept->record_count; i++)
        *APPEND(copy.records, copy.record_count) = copy_record(&kept->records[i]);
    for (size_t i = 0; i < kept->variable_count; i++)
        *APPEND(copy.variables, copy.variable_count) = copy_variable(&kept->variables[i]);
    for (size_t i = 0; i < kept->mail_count; i++)
        *APPEND(copy.mail, copy.mail_count) = mail_copy(&kept->mail[i]);
    for (size_t i = 0; i < kept->try_count; i++)
        *APPEND(copy.tries, copy.try_count) = copy_note(&kept->tries[i]);
    return copy;
}

static struct variable *find_variable(const struct instance *instance, const char *name)
{
    for (size_t i = 0; i < instance->variable_count; i++)
        if (strcmp(instance->variables[i].name, name) == 0)
            return &instance->variables[i];
    return NULL;
}

void stored_set(struct stored *stored, const struct variable *variable)
{
    struct instance *instance = &stored->instance;
    struct variable *kept = find_variable(instance, variable->name);
    if (!kept)
        kept = APPEND(instance->variables, instance->variable_count);
    variable_clear(kept);
    *kept = copy_variable(variable);
}

const char *stored_get(const struct stored *stored, const char *name)
{
    const struct variable *variable = find_variable(&stored->instance, name);
    return variable ? blob_data(variable->value) : NULL;
}

/* Where the inbox item with that number is, or would be. */
static size_t position(const struct instance *instance, int64_t number)
{
    size_t i = 0;
    while (i < instance->mail_count && instance->mail[i].number < number)
        i++;
    return i;
}

static void consume(struct instance *instance, int64_t number)
{
    size_t at = position(instance, number);
    assert(at < instance->mail_count && instance->mail[at].number == number);
    mail_clear(&instance->mail[at]);
    instance->mail_count--;
    memmove(&instance->mail[at], &instance->mail[at + 1],
            (instance->mail_count - at) * sizeof(struct mail));
}

static void insert(struct instance *instance, struct mail item)
{
    size_t at = position(instance, item.number);
    assert(at == instance->mail_count || instance->mail[at].number != item.number);
    instance->mail = memory_resize(instance->mail, (instance->mail_count + 1) * sizeof(item));
    memmove(&instance->mail[at + 1], &instance->mail[at],
            (instance->mail_count - at) * sizeof(item));
    instance->mail[at] = item;
    instance->mail_count++;
}

static void remove_note(struct instance *instance, const char *key)
{
    for (size_t i = 0; i < instance->try_count; i++) {
        if (strcmp(instance->tries[i].key, key) == 0) {
            try_note_clear(&instance->tries[i]);
            instance->tries[i] = instance->tries[--instance->try_count];
            return;
        }
    }
}

void stored_apply(struct stored *stored, const struct changes *changes)
{
    struct instance *instance = &stored->instance;
    for (size_t i = 0; i < changes->record_count; i++) {
        size_t index = (size_t)changes->records[i].number - 1;
        assert(index <= instance->record_count);
        struct record *kept = index < instance->record_count
                                  ? &instance->records[index]
                                  : APPEND(instance->records, instance->record_count);
        struct record written = changes->records[i];
        if (written.left_bytes)
            written.data = kept->data;
        written = copy_record(&written);
        record_clear(kept);
        *kept = written;
    }
    for (size_t i = 0; i < changes->variable_count; i++)
        stored_set(stored, &changes->variables[i]);
    for (size_t i = 0; i < changes->consumed_count; i++)
        consume(instance, changes->consumed[i]);
    for (size_t i = 0; i < changes->restored_count; i++)
        insert(instance, mail_copy(&changes->restored[i]));
    for (size_t i = 0; i < changes->ended_try_count; i++)
        remove_note(instance, changes->ended_tries[i]);
    for (size_t i = 0; i < changes->try_count; i++) {
        remove_note(instance, changes->tries[i].key);
        *APPEND(instance->tries, instance->try_count) = copy_note(&changes->tries[i]);
    }
}

void stored_post(struct stored *stored, struct mail item)
{
    item.number = ++stored->last_item;
    insert(&stored->instance, item);
}

const struct mail *stored_item_after(const struct stored *stored, int64_t after)
{
    size_t at = position(&stored->instance, after + 1);
    return at < stored->instance.mail_count ? &stored->instance.mail[at] : NULL;
}

static size_t leave(struct blob **data)
{
    size_t size = blob_size(*data);
    blob_unref(*data);
    *data = NULL;
    return size;
}

struct instance stored_load_little(const struct stored *stored, size_t messages)
{
    struct instance copy = stored_load(stored);
    for (size_t i = 0; i < copy.record_count; i++)
        copy.records[i].left_bytes = leave(&copy.records[i].data);
    copy.variables_left = copy.variable_count > 0;
    while (copy.variable_count > 0)
        variable_clear(&copy.variables[--copy.variable_count]);

    size_t kept = 0;
    for (size_t i = 0; i < copy.mail_count; i++) {
        struct mail *item = &copy.mail[i];
        if (item->kind == MAIL_OUTCOME) {
            item->left_bytes = leave(&item->data);
        } else if (item->kind == MAIL_MESSAGE && messages > 0) {
            messages--;
            copy.messages_through = item->number;
        } else if (item->kind == MAIL_MESSAGE) {
            copy.messages_left_through = stored->last_item;
            mail_clear(item);
            continue;
        }
        copy.mail[kept++] = *item;
    }
    copy.mail_count = kept;
    return copy;
}

static struct supply supply_messages(const struct instance *instance, const struct want *want)
{
    struct supply supply = {.through = want->through};
    for (size_t i = position(instance, want->number + 1);
         i < instance->mail_count && instance->mail[i].number <= supply.through; i++) {
        const struct mail *item = &instance->mail[i];
        if (item->kind != MAIL_MESSAGE || strcmp(item->name, want->name) != 0)
            continue;
        *APPEND(supply.messages, supply.message_count) = mail_copy(item);
        if (supply.message_count == (size_t)want->limit)
            supply.through = item->number;
    }
    return supply;
}

struct supply stored_supply(const struct stored *stored, const struct want *want)
{
    const struct instance *instance = &stored->instance;
    if (want->kind == WANT_MESSAGES)
        return supply_messages(instance, want);
    if (want->kind == WANT_VARIABLE) {
        const struct variable *variable = find_variable(instance, want->name);
        return variable ? (struct supply){true, .data = blob_ref(variable->value)}
                        : (struct supply){0};
    }
    struct blob *data = want->kind == WANT_RECORD
                            ? instance->records[want->number - 1].data
                            : instance->mail[position(instance, want->number)].data;
    return (struct supply){true, .data = blob_ref(data)};
}
