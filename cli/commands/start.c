/* `start`: one instance, or one for each line of a file. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/commands.h"
#include "cli/commands/wait.h"
#include "cli/script/operation.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Starts in flight at once. They share commits, and their replies fit in the socket's buffer. */
#define WINDOW 128
#define PROGRESS_GAP_MS 200

struct batch {
    const struct invocation *invocation;
    struct client client;
    const char *next_item;
    char *prefix; /* of the ids, or NULL if the run gives them */
    size_t count, sent, answered, printed, started, known;
    json_t *replies[WINDOW]; /* come out of order, and wait here to be printed in order */
    bool warned;
    int64_t progress_at; /* NEVER unless someone is watching */
    struct error error;  /* the first */
};

static json_t *start_request(const struct invocation *invocation)
{
    json_t *request = invocation_request(invocation, "start", "type");
    invocation_copy(invocation, OPTION_ID, request, "instance");
    invocation_copy(invocation, OPTION_AFTER, request, "after");
    invocation_copy(invocation, OPTION_AT, request, "at");
    invocation_copy(invocation, OPTION_LABEL, request, "labels");
    invocation_copy(invocation, OPTION_PRIORITY, request, "priority");
    invocation_copy(invocation, OPTION_LOCK, request, "lock");
    invocation_copy(invocation, OPTION_SLOTS, request, "slots");
    invocation_copy(invocation, OPTION_TIMEOUT, request, "timeout");
    invocation_copy(invocation, OPTION_WAIT, request, "wait");
    return request;
}

static void print_started(const struct invocation *invocation, const json_t *reply)
{
    if (!invocation_has(invocation, OPTION_JSON)) {
        output_line(output_field(reply, "instance"));
        return;
    }
    json_t *summary = json_pack("{ss sO*}", "id", output_field(reply, "instance"), "created",
                                json_object_get(reply, "created"));
    output_json(summary);
    json_decref(summary);
}

static int start_one(const struct invocation *invocation, struct client *client)
{
    struct error error;
    struct frame reply;
    int status = 0;
    if (!operation_deliver(invocation, client, start_request(invocation), OPTION_INPUT,
                           OPTION_INPUT_FILE, &reply, &error)) {
        status = output_failure(&error);
    } else {
        output_warning(reply.header);
        if (invocation_has(invocation, OPTION_WAIT))
            status = wait_for_answer(invocation, client, output_field(reply.header, "instance"));
        else
            print_started(invocation, reply.header);
    }
    frame_clear(&reply);
    return status;
}

/* The request for the next item, and that item as its input. */
static json_t *next_request(struct batch *batch, struct blob **input)
{
    size_t length = strcspn(batch->next_item, "\n");
    *input = blob_copy(batch->next_item, length);
    batch->next_item += length + 1;
    batch->sent++;

    json_t *request = start_request(batch->invocation);
    if (batch->prefix)
        json_object_set_new(request, "instance",
                            json_sprintf("%s-%zu", batch->prefix, batch->sent));
    return operation_applies(&batch->client) ? client_operation(request) : request;
}

static void print_in_order(struct batch *batch)
{
    json_t **slot;
    while (*(slot = &batch->replies[batch->printed % WINDOW])) {
        if (!json_object_get(*slot, "error")) {
            batch->warned = batch->warned || output_warning(*slot);
            print_started(batch->invocation, *slot);
            batch->started++;
            batch->known += json_is_false(json_object_get(*slot, "created"));
        }
        json_decref(*slot);
        *slot = NULL;
        batch->printed++;
    }
    if (clock_monotonic() >= batch->progress_at) {
        fprintf(stderr, "started %zu of %zu\r", batch->started, batch->count);
        batch->progress_at = clock_monotonic() + PROGRESS_GAP_MS;
    }
}

/* `item` counts from 1. `error` is NULL for a success. False if no more replies can come. */
static bool take_reply(struct batch *batch, int64_t item, struct frame *reply,
                       const struct error *error)
{
    if (error && !batch->error.code)
        batch->error = *error;
    bool known = reply->header && item > (int64_t)batch->printed && item <= (int64_t)batch->sent;
    if (known) {
        batch->replies[(item - 1) % WINDOW] = json_incref(reply->header);
        batch->answered++;
        print_in_order(batch);
    }
    frame_clear(reply);
    return known;
}

/* A scope has one operation open at a time, and a run waits out the store's trouble. */
static void start_in_turn(struct batch *batch)
{
    while (batch->sent < batch->count && !batch->error.code) {
        struct blob *input;
        struct frame reply;
        struct error error;
        json_t *request = next_request(batch, &input);
        bool started = client_call(&batch->client, request, input, &reply, &error);
        take_reply(batch, (int64_t)batch->sent, &reply, started ? NULL : &error);
        blob_unref(input);
    }
}

static bool fill_window(struct batch *batch)
{
    bool connected = true;
    while (!batch->error.code && batch->sent < batch->count &&
           batch->sent - batch->printed < WINDOW) {
        struct blob *input;
        json_t *request = next_request(batch, &input);
        connected = client_send(&batch->client, request, input, &batch->error);
        blob_unref(input);
    }
    return connected;
}

static void start_together(struct batch *batch)
{
    while (fill_window(batch) && batch->answered < batch->sent) {
        struct frame reply;
        struct error error;
        bool started = client_receive(&batch->client, &reply, &error);
        int64_t item = json_integer_value(json_object_get(reply.header, "id"));
        if (!take_reply(batch, item, &reply, started ? NULL : &error))
            break;
    }
}

/* The same command on the same list gives the same ids, so it can be run again without doubles. */
static char *choose_prefix(const struct batch *batch, const struct blob *items)
{
    const char *given = invocation_text(batch->invocation, OPTION_ID);
    if (given || operation_applies(&batch->client))
        return memory_string(given);
    json_t *request = start_request(batch->invocation);
    char *options = json_dumps(request, JSON_COMPACT | JSON_SORT_KEYS);
    char *all =
        memory_format("%s\n%s\n%s", options, getenv("ROUSE_STEP_KEY") ?: "", blob_data(items));
    char *prefix = memory_format("%016" PRIx64, text_hash(all));
    free(all);
    free(options);
    json_decref(request);
    return prefix;
}

static void summarize(const struct batch *batch, bool watched)
{
    if (batch->known)
        output_message(
            "started %zu of %zu; %zu had been started before (a new --id starts them anew)",
            batch->started - batch->known, batch->count, batch->known);
    else if (watched || batch->error.code || batch->count == 0)
        output_message("started %zu of %zu", batch->started, batch->count);
}

static int start_each(const struct invocation *invocation)
{
    struct batch batch = {.invocation = invocation, .progress_at = NEVER};
    struct blob *items;
    if (!payload_read_list(invocation_text(invocation, OPTION_EACH), &items, &batch.count,
                           &batch.error))
        return output_failure(&batch.error);
    batch.next_item = blob_data(items);
    bool watched = isatty(STDERR_FILENO);
    if (watched && !isatty(STDOUT_FILENO))
        batch.progress_at = 0;

    client_init(&batch.client, invocation);
    batch.prefix = choose_prefix(&batch, items);
    if (batch.client.in_run)
        start_in_turn(&batch);
    else
        start_together(&batch);
    client_clear(&batch.client);
    blob_unref(items);
    free(batch.prefix);
    for (size_t i = 0; i < WINDOW; i++)
        json_decref(batch.replies[i]);

    summarize(&batch, watched);
    return batch.error.code ? output_failure(&batch.error) : 0;
}

int start_command(const struct invocation *invocation)
{
    if (invocation_has(invocation, OPTION_EACH))
        return start_each(invocation);
    struct client client;
    client_init(&client, invocation);
    int status;
    if (operation_applies(&client) && invocation_has(invocation, OPTION_WAIT))
        status = output_misuse("in a script, use `rouse call` in place of `rouse start --wait`");
    else
        status = start_one(invocation, &client);
    client_clear(&client);
    return status;
}
