#include "host/commands/saved_history.h"

#include "common/field.h"
#include "common/limits.h"
#include "common/memory.h"
#include "common/text.h"
#include "host/base/store_client.h"
#include "host/flow/flow.h"

#include <stdlib.h>
#include <string.h>

#define FORMAT "rouse_history"
#define VERSION 1
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Takes `object`, and returns it with the payload added unless that is empty. */
static json_t *with_bytes(json_t *object, const char *key, const struct blob *bytes)
{
    if (blob_size(bytes) > 0)
        text_set_bytes(object, key, blob_data(bytes), blob_size(bytes));
    return object;
}

static json_t *records_json(const struct instance *instance, bool *any_secret)
{
    json_t *records = json_array();
    for (size_t i = 0; i < instance->record_count; i++) {
        const struct record *record = &instance->records[i];
        bool secret;
        json_t *entry = flow_export(record, &secret);
        *any_secret |= secret;
        json_array_append_new(records, with_bytes(json_pack("{s:o?}", "entry", entry), "data",
                                                  secret ? NULL : record->data));
    }
    return records;
}

static json_t *variables_json(const struct instance *instance)
{
    json_t *variables = json_array();
    for (size_t i = 0; i < instance->variable_count; i++) {
        const struct variable *variable = &instance->variables[i];
        json_array_append_new(variables,
                              with_bytes(json_pack("{s:o}", "name", text_json(variable->name)),
                                         "data", variable->value));
    }
    return variables;
}

/* Unread messages are left out, because a replay stops before the code could see one. So is the
 * output that an operator has given, if it may be a secret step's. */
static json_t *mail_json(const struct instance *instance, bool any_secret)
{
    json_t *mail = json_array();
    for (size_t i = 0; i < instance->mail_count; i++) {
        const struct mail *item = &instance->mail[i];
        if (item->kind != MAIL_MESSAGE)
            json_array_append_new(
                mail,
                with_bytes(json_pack("{s:i,s:I,s:o,s:I,s:s?}", "kind", item->kind, "sent",
                                     (json_int_t)item->sent, "name", text_json(item->name),
                                     "record", (json_int_t)item->record, "error",
                                     item->code == ERROR_NONE ? NULL : error_name(item->code)),
                           "data",
                           any_secret && item->kind == MAIL_RESOLVE_DONE ? NULL : item->data));
    }
    return mail;
}

static size_t payload_bytes(const struct instance *instance)
{
    size_t bytes = blob_size(instance->input);
    for (size_t i = 0; i < instance->record_count; i++)
        bytes += blob_size(instance->records[i].entry) + blob_size(instance->records[i].data);
    for (size_t i = 0; i < instance->variable_count; i++)
        bytes += blob_size(instance->variables[i].value);
    return bytes;
}

static bool is_whole(const struct instance *instance)
{
    for (size_t i = 0; i < instance->mail_count; i++)
        if (instance->mail[i].left_bytes)
            return false;
    return !instance->variables_left;
}

static json_t *history_json(const struct instance *instance, const char *type, int64_t now)
{
    json_t *history = json_pack("{s:i,s:s,s:o,s:s,s:I,s:I,s:b}", FORMAT, VERSION, "type", type,
                                "id", text_json(instance->id), "incarnation", instance->incarnation,
                                "saved", (json_int_t)now, "scheduled",
                                (json_int_t)instance->scheduled, "cancelled", instance->cancelled);
    with_bytes(history, "input", instance->input);
    if (instance->headers)
        json_object_set_new(history, "headers", json_loads(instance->headers, 0, NULL));
    bool any_secret = false;
    json_object_set_new(history, "records", records_json(instance, &any_secret));
    json_object_set_new(history, "variables", variables_json(instance));
    json_object_set_new(history, "mail", mail_json(instance, any_secret));
    return history;
}

static void on_read(struct store_op *op, void *context)
{
    struct call *call = context;
    if (op->error.code != ERROR_NONE) {
        call_fail(call, &op->error);
        return;
    }
    const struct instance *instance = op->needs ? NULL : &op->peek.instances[0].instance;
    json_t *history = NULL;
    if (instance && payload_bytes(instance) < LIMIT_PAYLOAD_BYTES && is_whole(instance))
        history = history_json(instance, op->peek.address.type, store_client_now(call->host));
    /* The CLI indents it, and that file must fit in a request. */
    if (history &&
        json_dumpb(history, NULL, 0, JSON_INDENT(2) | JSON_ENSURE_ASCII) < LIMIT_PAYLOAD_BYTES) {
        call_reply_document(call, history);
        return;
    }
    json_decref(history);
    call_refuse(call, ERROR_LIMIT,
                "a saved history is limited to 16 MiB; check this one with `check --instance`");
}

void saved_history_export(struct call *call, const struct frame *request)
{
    const char *id = NULL;
    struct error error;
    if (!field_required_name(request->header, "instance", &id, &error)) {
        call_fail(call, &error);
        return;
    }
    struct store_op *op = store_op_new(STORE_PEEK);
    op->peek.id = memory_string(id);
    op->room = LIMIT_PAYLOAD_BYTES;
    op->permitted = access_permitted(call->host->config, call->caller);
    store_client_share(op, call->asker, op->peek.id);
    store_client_submit(call->host, op, on_read, call);
}

/* Reads what with_bytes() has written. */
static bool read_bytes(const json_t *object, const char *key, struct blob **bytes,
                       struct error *error)
{
    char *coded_key = memory_format("%s_base64", key);
    const json_t *plain = json_object_get(object, key), *coded = json_object_get(object, coded_key);
    free(coded_key);
    if (json_is_string(plain))
        *bytes = blob_copy(json_string_value(plain), json_string_length(plain));
    else if (json_is_string(coded))
        *bytes = text_from_base64(json_string_value(coded));
    return *bytes || (!plain && !coded) ||
           error_set(error, ERROR_INVALID, "`%s` is neither text nor base64", key);
}

static bool read_record(const json_t *object, struct instance *instance, struct error *error)
{
    const json_t *entry = json_object_get(object, "entry");
    if (!json_is_object(entry))
        return error_set(error, ERROR_INVALID, "a record has no `entry`");
    struct record *record = APPEND(instance->records, instance->record_count);
    char *text = json_dumps(entry, JSON_COMPACT);
    record->number = (int64_t)instance->record_count;
    record->entry = blob_copy(text, strlen(text));
    free(text);
    return read_bytes(object, "data", &record->data, error);
}

static bool read_variable(const json_t *object, struct instance *instance, struct error *error)
{
    const char *name = NULL;
    if (!field_required_name(object, "name", &name, error))
        return false;
    struct variable *variable = APPEND(instance->variables, instance->variable_count);
    variable->name = memory_string(name);
    return read_bytes(object, "data", &variable->value, error);
}

static bool read_mail(const json_t *object, struct instance *instance, struct error *error)
{
    struct mail *item = APPEND(instance->mail, instance->mail_count);
    const char *name = NULL;
    int64_t kind = MAIL_OUTCOME;
    struct error outcome;
    item->number = (int64_t)instance->mail_count;
    item->code = frame_check(object, &outcome) ? ERROR_NONE : outcome.code;
    if (!field_integer(object, "kind", MAIL_OUTCOME, INT8_MAX, &kind, error) ||
        !field_integer(object, "sent", 0, LIMIT_TIME_MS, &item->sent, error) ||
        !field_integer(object, "record", 0, INT32_MAX, &item->record, error) ||
        !field_text(object, "name", &name, error))
        return false;
    item->kind = (enum mail_kind)kind;
    item->name = memory_string(name);
    return read_bytes(object, "data", &item->data, error);
}

static bool read_each(const json_t *history, const char *key,
                      bool (*read)(const json_t *, struct instance *, struct error *),
                      struct instance *instance, struct error *error)
{
    const json_t *array = json_object_get(history, key);
    if (!json_is_array(array))
        return error_set(error, ERROR_INVALID, "it has no array `%s`", key);
    for (size_t i = 0; i < json_array_size(array); i++)
        if (!read(json_array_get(array, i), instance, error))
            return false;
    return true;
}

static bool read_history(const json_t *history, struct saved_history *saved, struct error *error)
{
    json_int_t version = json_integer_value(json_object_get(history, FORMAT));
    if (version == 0)
        return error_set(error, ERROR_INVALID, "it was not made by `rouse history ID --export`");
    if (version != VERSION)
        return error_set(error, ERROR_INVALID,
                         "it has format %lld, and roused " ROUSE_RELEASE " reads format %d",
                         version, VERSION);
    struct instance *instance = &saved->instance;
    const char *type = NULL, *id = NULL, *incarnation = NULL;
    if (!field_required_name(history, "type", &type, error) ||
        !field_required_name(history, "id", &id, error) ||
        !field_required_name(history, "incarnation", &incarnation, error))
        return false;
    saved->type = memory_string(type);
    instance->id = memory_string(id);
    instance->incarnation = memory_string(incarnation);
    instance->headers = json_dumps(json_object_get(history, "headers"), JSON_COMPACT);
    return field_integer(history, "saved", 0, LIMIT_TIME_MS, &saved->at, error) &&
           field_integer(history, "scheduled", 0, LIMIT_TIME_MS, &instance->scheduled, error) &&
           field_flag(history, "cancelled", &instance->cancelled, error) &&
           read_bytes(history, "input", &instance->input, error) &&
           read_each(history, "records", read_record, instance, error) &&
           read_each(history, "variables", read_variable, instance, error) &&
           read_each(history, "mail", read_mail, instance, error);
}

bool saved_history_read(const struct blob *text, struct saved_history *saved, struct error *error)
{
    *saved = (struct saved_history){0};
    size_t mark = strlen(BYTE_ORDER_MARK);
    size_t skipped = strncmp(blob_data(text), BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
    json_error_t syntax;
    json_t *history = json_loadb(blob_data(text) + skipped, blob_size(text) - skipped, 0, &syntax);
    struct error cause;
    bool good = history ? read_history(history, saved, &cause)
                        : error_set(&cause, ERROR_INVALID, "line %d: %s", syntax.line, syntax.text);
    json_decref(history);
    if (good)
        return true;
    free(saved->type);
    instance_clear(&saved->instance);
    return error_set(error, ERROR_INVALID, "cannot read the saved history: %s", cause.message);
}
