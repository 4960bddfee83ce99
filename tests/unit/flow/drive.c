#include "tests/unit/flow/drive.h"

#include "common/memory.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

struct drive drive;

static void hear(struct flow_decisions *decisions)
{
    for (size_t i = 0; i < decisions->answer_count; i++) {
        struct flow_answer *answer = &decisions->answers[i];
        struct call *call = drive.calls[answer->caller - 1];
        if (call->reply.header)
            cr_assert_fail("an answer came after the last");
        if (drive.options.forecast)
            flow_grant(drive.flow, answer, (struct flow_span){0}, drive.now);
        *(answer->last ? &call->reply : APPEND(call->directives, call->directive_count)) =
            answer->frame;
        answer->frame = (struct frame){0};
    }
    flow_decisions_clear(decisions);
}

static void save(void)
{
    struct flow_decisions decisions;
    flow_take(drive.flow, &decisions);
    struct changes *changes = &decisions.changes;
    stored_apply(&drive.stored, changes);
    drive.writes += changes->record_count;
    drive.note_writes += changes->try_count + changes->ended_try_count;
    for (size_t i = 0; i < changes->warning_count; i++)
        changes_warn(&drive.warned, changes->warnings[i].kind, changes->warnings[i].message);
    for (size_t i = 0; i < changes->action_list_count; i++)
        *APPEND(drive.action_lists, drive.action_list_count) = changes->action_lists[i];
    if (changes->action_list_count > 0) {
        *APPEND(drive.kept, drive.kept_count) = *changes;
        *changes = (struct changes){0};
    }
    uint64_t saved = decisions.number;
    hear(&decisions);
    flow_release(drive.flow, saved, drive.now, &decisions);
    hear(&decisions);
}

static void supply(void)
{
    size_t count;
    struct want *wants = flow_wants(drive.flow, &count);
    struct supply *supplies = memory_zeroed((count + 1) * sizeof(*supplies));
    for (size_t i = 0; i < count; i++) {
        supplies[i] = stored_supply(&drive.stored, &wants[i]);
        drive.fetched_messages += supplies[i].message_count;
    }
    drive.fetches++;
    flow_supply(drive.flow, wants, supplies, count, drive.now);
    for (size_t i = 0; i < count; i++)
        want_clear(&wants[i]);
    free(wants);
    free(supplies);
}

static void settle(void)
{
    for (save(); flow_waits_for_store(drive.flow) && !drive.store_stalls; save())
        supply();
}

static void load(bool crashed)
{
    flow_free(drive.flow);
    drive.stored.instance.crashed = crashed;
    drive.seen = drive.stored.last_item;
    struct error error;
    struct instance instance =
        drive.loads_little ? stored_load_little(&drive.stored, 1) : stored_load(&drive.stored);
    drive.flow = flow_load(&instance, &drive.options, drive.now, &error);
    cr_assert_not_null(drive.flow, "%s", error.message);
    settle();
}

void reload(void)
{
    load(false);
}

void crash(void)
{
    load(true);
}

void restart(void)
{
    drive.options.stranded = true;
    load(false);
    drive.options.stranded = false;
}

void drive_start(void)
{
    drive = (struct drive){.now = 1000000, .options.kill_grace = 5000};
    stored_init(&drive.stored);
    reload();
}

void drive_stop(void)
{
    for (size_t i = 0; i < drive.call_count; i++) {
        struct call *call = drive.calls[i];
        for (size_t j = 0; j < call->directive_count; j++)
            frame_clear(&call->directives[j]);
        frame_clear(&call->reply);
        free(call->directives);
        free(call);
    }
    for (size_t i = 0; i < drive.kept_count; i++)
        changes_clear(&drive.kept[i]);
    changes_clear(&drive.warned);
    free(drive.calls);
    free(drive.kept);
    free(drive.action_lists);
    standing_clear(&drive.standing);
    instance_clear(&drive.stored.instance);
    flow_free(drive.flow);
}

void pass(int64_t ms)
{
    drive.now += ms;
    if (flow_next_timer(drive.flow) <= drive.now)
        flow_tick(drive.flow, drive.now);
    settle();
}

void cancel(void)
{
    drive.stored.instance.cancelled = true;
    flow_cancel(drive.flow, drive.now);
    settle();
}

void cancel_now(void)
{
    drive.stored.instance.cancelled = drive.stored.instance.cancelled_now = true;
    flow_cancel_now(drive.flow, drive.now);
    settle();
}

static struct blob *blob_of(const char *text)
{
    return text ? blob_copy(text, strlen(text)) : NULL;
}

void post(enum mail_kind kind, const char *name, const char *data)
{
    stored_post(&drive.stored, (struct mail){.kind = kind,
                                             .sent = drive.now,
                                             .name = memory_string(name),
                                             .sender = memory_string("ann"),
                                             .data = blob_of(data)});
}

void deliver(void)
{
    for (const struct mail *next; (next = stored_item_after(&drive.stored, drive.seen));) {
        struct mail item = mail_copy(next);
        drive.seen = item.number;
        flow_deliver(drive.flow, &item, drive.now);
    }
    settle();
}

void send_message(const char *name, const char *data)
{
    post(MAIL_MESSAGE, name, data);
    deliver();
}

void outcome(size_t index, enum error_code code, const char *data)
{
    cr_assert_lt(index, drive.action_list_count);
    const struct action_list *list = &drive.action_lists[index];
    stored_post(&drive.stored, (struct mail){.kind = MAIL_OUTCOME,
                                             .sent = drive.now,
                                             .name = memory_string(list->actions[0].start.id),
                                             .record = list->record,
                                             .code = code,
                                             .data = blob_of(data)});
}

struct call *request_with(int64_t handle, const char *payload, const char *fields)
{
    char *text = memory_format("{'handle':%lld,%s}", (long long)handle, fields);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct frame request = {json_loads(text, 0, NULL), blob_of(payload)};
    if (!request.header)
        cr_assert_fail("not JSON: %s", text);
    free(text);

    struct call *call = memory_zeroed(sizeof(*call));
    *APPEND(drive.calls, drive.call_count) = call;
    flow_request(drive.flow, drive.call_count, &request, drive.now);
    frame_clear(&request);
    settle();
    return call;
}

struct call *request(int64_t handle, const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    char *text = memory_vformat(fields, arguments);
    va_end(arguments);
    struct call *call = request_with(handle, NULL, text);
    free(text);
    return call;
}

void end(int64_t handle, int status, const char *output)
{
    char *fields = memory_format("'op':'end','status':%d,'message':'it broke'", status);
    request_with(handle, output, fields);
    free(fields);
}

struct call *rejoin(const struct call *call, const char *fields)
{
    char *copied = json_dumps(call->directives[call->directive_count - 1].header, JSON_COMPACT);
    struct call *again = request(TOP, "%s,'rejoin':%s", fields, copied);
    free(copied);
    return again;
}

static struct call *tried(struct call *call, int status, const char *output)
{
    if (call->directive_count > 0)
        end(handle_of(call, 0), status, output);
    return call;
}

struct call *step(int64_t handle, const char *name, const char *output)
{
    return tried(request(handle, "'op':'step','name':'%s'", name), 0, output);
}

struct call *step_with_undo(int64_t handle, const char *name)
{
    return tried(request(handle, "'op':'step','name':'%s','undo':'%s'", name, name), 0, name);
}

struct call *failing_step(int64_t handle, const char *name, int status)
{
    return tried(request(handle, "'op':'step','name':'%s'", name), status, NULL);
}

struct call *finish(int status)
{
    return request(TOP, "'op':'finish','status':%d", status);
}

int64_t handle_of(const struct call *call, size_t index)
{
    if (index >= call->directive_count)
        cr_assert_fail("there is no directive %zu: the call is %s", index, result_of(call));
    return number_in(&call->directives[index], "handle");
}

int64_t newest_handle(const struct call *call)
{
    return handle_of(call, call->directive_count - 1);
}

const char *newest_text(const struct call *call, const char *key)
{
    size_t count = call->directive_count;
    return count ? text_in(&call->directives[count - 1], key) : "";
}

const char *undo_of(const struct call *call)
{
    return newest_text(call, "undo");
}

const char *result_of(const struct call *call)
{
    if (!call->reply.header)
        return "open";
    const char *error = text_in(&call->reply, "error");
    return *error ? error : "ok";
}

const char *payload_of(const struct call *call)
{
    return blob_data(call->reply.payload);
}

const char *text_in(const struct frame *frame, const char *key)
{
    const char *text = json_string_value(json_object_get(frame->header, key));
    return text ? text : "";
}

int64_t number_in(const struct frame *frame, const char *key)
{
    return json_integer_value(json_object_get(frame->header, key));
}

const struct standing *standing(void)
{
    standing_clear(&drive.standing);
    flow_standing(drive.flow, &drive.standing);
    return &drive.standing;
}
