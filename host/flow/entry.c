#include "host/flow/entry.h"

#include "common/clock.h"
#include "common/flat.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define ERRORS_KEPT 10
#define ERROR_BYTES 256

/* A field that has its usual value is not stored. */
static const struct number_field {
    const char *key;
    size_t offset;
    int64_t usual;
} number_fields[] = {
    {"p", offsetof(struct entry, parent), 0},
    {"i", offsetof(struct entry, occurrence), 0},
    {"f", offsetof(struct entry, flags), 0},
    {"b", offsetof(struct entry, began), 0},
    {"e", offsetof(struct entry, ended), NEVER},
    {"u", offsetof(struct entry, until), NEVER},
    {"for", offsetof(struct entry, duration), 0},
    {"o", offsetof(struct entry, end_order), 0},
    {"w", offsetof(struct entry, turn), 0},
    {"wb", offsetof(struct entry, begin_turn), 0},
    {"ordered", offsetof(struct entry, ordered), 0},
    {"t", offsetof(struct entry, tries), 0},
    {"tried", offsetof(struct entry, last_try_ended), 0},
    {"round", offsetof(struct entry, resets), 0},
    {"status", offsetof(struct entry, status), 0},
    {"cut", offsetof(struct entry, interruption), 0},
    {"mail", offsetof(struct entry, message_number), 0},
    {"not_starter", offsetof(struct entry, not_starter), 0},
    {"route", offsetof(struct entry, route), 0},
    {"asked", offsetof(struct entry, asked), 0},
    {"question", offsetof(struct entry, question), 0},
    {"rejections", offsetof(struct entry, rejections), 0},
    {"sent", offsetof(struct entry, sent), 0},
    {"slots", offsetof(struct entry, slots), 0},
    {"ls", offsetof(struct entry, lock_stage), 0},
    {"la", offsetof(struct entry, lock_attempt), 0},
    {"count", offsetof(struct entry, count), 0},
    {"limit", offsetof(struct entry, limit), 0},
    {"undo_limit", offsetof(struct entry, undo_limit), 0},
    {"winner", offsetof(struct entry, winner), 0},
    {"retries", offsetof(struct entry, retries), 0},
};

static const struct text_field {
    const char *key;
    size_t offset;
} text_fields[] = {
    {"n", offsetof(struct entry, name)},
    {"a", offsetof(struct entry, arguments)},
    {"d", offsetof(struct entry, digest)},
    {"message", offsetof(struct entry, message)},
    {"by", offsetof(struct entry, principal)},
    {"from_group", offsetof(struct entry, from_group)},
    {"lock", offsetof(struct entry, lock)},
    {"ran_with", offsetof(struct entry, ran_with)},
    {"received", offsetof(struct entry, received)},
    {"peer", offsetof(struct entry, counterpart)},
    {"ending", offsetof(struct entry, ending)},
    {"headers", offsetof(struct entry, headers)},
    {"trace", offsetof(struct entry, trace)},
};

bool entry_has(const struct entry *entry, enum entry_flag flag)
{
    return (entry->flags & flag) != 0;
}

bool entry_ended(const struct entry *entry)
{
    return state_is_outcome(entry->state);
}

const char *entry_message_name(const struct entry *entry)
{
    return entry->received ? entry->received : entry->name;
}

bool entry_synchronized(const struct entry *entry)
{
    return entry->sync || entry_has(entry, ENTRY_ATOMIC);
}

bool entry_covers_all(const struct entry *entry)
{
    return entry_has(entry, ENTRY_ATOMIC) && json_array_size(entry->sync) == 0;
}

void entry_begin(struct entry *entry, int64_t now, int64_t flags, const char *arguments,
                 const char *digest)
{
    entry->began = now;
    entry->flags = flags | (entry->flags & (ENTRY_UNCLEAN | ENTRY_SECRET));
    free(entry->arguments);
    entry->arguments = memory_string(arguments);
    free(entry->digest);
    entry->digest = *digest ? memory_string(digest) : NULL;
}

const char *entry_shown_arguments(const struct entry *entry)
{
    return entry_has(entry, ENTRY_SECRET) ? NULL : entry->arguments;
}

uint64_t entry_step_hash(const struct entry *entry)
{
    char *key =
        memory_format("%" PRId64 " %" PRId64 " %s", entry->parent, entry->occurrence, entry->name);
    uint64_t value = text_hash(key);
    free(key);
    return value;
}

char *entry_step_key(const struct entry *entry, const char *incarnation)
{
    return memory_format("%s-%016" PRIx64, incarnation, entry_step_hash(entry));
}

json_t *entry_step_place(const struct entry *entry)
{
    char text[2 * sizeof("-9223372036854775808")];
    snprintf(text, sizeof(text), "%" PRId64 ".%" PRId64, entry->parent, entry->occurrence);
    return json_string_nocheck(text);
}

void entry_add_error(struct entry *entry, int64_t now, const char *message)
{
    if (!entry->errors)
        entry->errors = json_array();
    if (json_array_size(entry->errors) >= ERRORS_KEPT)
        json_array_remove(entry->errors, 0);
    json_t *text = message ? json_stringn(message, utf8_prefix(message, ERROR_BYTES)) : NULL;
    json_array_append_new(entry->errors,
                          json_pack("[I I I o?]", (json_int_t)entry->tries, (json_int_t)now,
                                    (json_int_t)entry->status, text));
}

size_t entry_errors_bytes(const struct entry *entry)
{
    size_t bytes = 0;
    for (size_t i = 0; i < json_array_size(entry->errors); i++)
        bytes += json_string_length(json_array_get(json_array_get(entry->errors, i), 3));
    return bytes;
}

void entry_set_error(struct entry *entry, enum error_code code, int64_t status, const char *message)
{
    char *copy = memory_string(message);
    free(entry->message);
    entry->message = copy;
    entry->code = code;
    entry->status = status;
}

struct blob *entry_encode(const struct entry *entry, json_t *path)
{
    struct flat_writer writer = {0};
    flat_add_text(&writer, "k", kind_table[entry->kind].name);
    if (entry->state != STATE_COMPLETED)
        flat_add_text(&writer, "s", state_name(entry->state));
    for (size_t i = 0; i < COUNT_OF(text_fields); i++) {
        const char *text = *(char *const *)((const char *)entry + text_fields[i].offset);
        if (text)
            flat_add_text(&writer, text_fields[i].key, text);
    }
    for (size_t i = 0; i < COUNT_OF(number_fields); i++) {
        int64_t number = *(const int64_t *)((const char *)entry + number_fields[i].offset);
        if (number != number_fields[i].usual)
            flat_add_integer(&writer, number_fields[i].key, number);
    }
    if (entry->code != ERROR_NONE)
        flat_add_text(&writer, "error", error_name(entry->code));
    if (entry->sync)
        flat_add(&writer, "sync", entry->sync);
    if (entry->others)
        flat_add(&writer, "others", entry->others);
    if (entry->errors)
        flat_add(&writer, "errors", entry->errors);
    if (json_array_size(path) > 0)
        flat_add(&writer, "in", path);
    json_decref(path);

    char *text = flat_finish(&writer, "");
    struct blob *stored = blob_copy(text, writer.size);
    free(text);
    return stored;
}

static bool all_strings(const json_t *array)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!json_is_string(json_array_get(array, i)))
            return false;
    return true;
}

static bool is_interruption(int64_t stored)
{
    switch (stored) {
    case INTERRUPTION_NONE:
    case INTERRUPTION_CANCEL:
    case INTERRUPTION_SIBLING:
    case INTERRUPTION_RACE:
    case INTERRUPTION_TIMEOUT:
    case INTERRUPTION_ABANDONED:
    case INTERRUPTION_DEADLINE:
    case INTERRUPTION_WITHDRAWN:
        return true;
    default:
        return false;
    }
}

struct decoding {
    struct entry *entry;
    char *kind, *state, *error;
    json_t *path;
    bool wants_path;
};

/* A load compares a great many keys, and their first two bytes tell most apart. */
static inline bool is_key(const char *key, const char *wanted)
{
    return key[0] == wanted[0] && key[1] == wanted[1] && (!key[1] || strcmp(key, wanted) == 0);
}

static char **text_named(struct decoding *decoding, const char *key)
{
    if (is_key(key, "k"))
        return &decoding->kind;
    if (is_key(key, "s"))
        return &decoding->state;
    if (is_key(key, "error"))
        return &decoding->error;
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        if (is_key(key, text_fields[i].key))
            return (char **)((char *)decoding->entry + text_fields[i].offset);
    return NULL;
}

static json_t **json_named(struct decoding *decoding, const char *key)
{
    if (is_key(key, "in"))
        return decoding->wants_path ? &decoding->path : NULL;
    if (is_key(key, "sync"))
        return &decoding->entry->sync;
    if (is_key(key, "others"))
        return &decoding->entry->others;
    return is_key(key, "errors") ? &decoding->entry->errors : NULL;
}

static int64_t *number_at(struct entry *entry, const struct number_field *field)
{
    return (int64_t *)((char *)entry + field->offset);
}

static bool read_field(const char *key, struct flat_value value, void *context)
{
    struct decoding *decoding = context;
    struct entry *entry = decoding->entry;
    char **text = text_named(decoding, key);
    if (text) {
        free(*text);
        *text = flat_text(value);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(number_fields); i++) {
        if (is_key(key, number_fields[i].key)) {
            *number_at(entry, &number_fields[i]) = flat_integer(value);
            return true;
        }
    }
    json_t **json = json_named(decoding, key);
    if (json) {
        json_decref(*json);
        *json = flat_json(value);
    }
    return true;
}

static bool complete(struct entry *entry, const struct decoding *decoding)
{
    entry->code = decoding->error ? error_from_name(decoding->error) : ERROR_NONE;
    entry->state = STATE_COMPLETED;
    return (!decoding->state || state_from_name(decoding->state, &entry->state)) &&
           kind_from_name(decoding->kind, &entry->kind) &&
           (entry->name || kind_table[entry->kind].nameless) && all_strings(entry->sync) &&
           (entry->lock || entry->lock_stage == LOCK_NONE) && is_interruption(entry->interruption);
}

bool entry_decode(const struct blob *stored, struct entry *entry, json_t **path)
{
    *entry = (struct entry){0};
    for (size_t i = 0; i < COUNT_OF(number_fields); i++)
        *number_at(entry, &number_fields[i]) = number_fields[i].usual;
    struct decoding decoding = {entry, .wants_path = path != NULL};
    bool readable = flat_visit(blob_data(stored), blob_size(stored), read_field, &decoding) &&
                    complete(entry, &decoding);
    if (!readable)
        entry_clear(entry);
    else if (path)
        *path = json_incref(decoding.path);
    json_decref(decoding.path);
    free(decoding.kind);
    free(decoding.state);
    free(decoding.error);
    return readable;
}

json_t *entry_export(const struct record *record, bool *secret)
{
    json_t *object = json_loadb(blob_data(record->entry), blob_size(record->entry), 0, NULL);
    *secret = (json_integer_value(json_object_get(object, "f")) & ENTRY_SECRET) != 0;
    /* The digest goes too, because a short secret can be guessed from it. */
    for (const char *const *key = (const char *[]){"a", "d", "ran_with", NULL}; *secret && *key;
         key++)
        json_object_del(object, *key);
    return object;
}

void entry_clear(struct entry *entry)
{
    for (size_t i = 0; i < COUNT_OF(text_fields); i++)
        free(*(char **)((char *)entry + text_fields[i].offset));
    json_decref(entry->sync);
    json_decref(entry->others);
    json_decref(entry->errors);
    *entry = (struct entry){0};
}
