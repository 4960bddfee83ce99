/* `ask`: a question for an instance, and its reply. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/commands.h"
#include "cli/commands/send.h"
#include "cli/commands/wait.h"
#include "cli/script/hidden_failure.h"
#include "cli/script/operation.h"
#include "common/clock.h"
#include "common/repeatable.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define NAMES_SHOWN 10

/* Returns the item whose `key` is `text`, or that is `text` itself if `key` is NULL. */
static const json_t *find(const json_t *items, const char *key, const char *text)
{
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        const char *value = json_string_value(key ? json_object_get(item, key) : item);
        if (value && strcmp(value, text) == 0)
            return item;
    }
    return NULL;
}

static bool tell_of_instance(const json_t *instance, const void *request)
{
    const char *id = output_field(instance, "id"), *status = output_field(instance, "status");
    const char *name = output_field(request, "name");
    const json_t *awaited = json_object_get(instance, "waiting_for");
    if (wait_tell_of_obstacle(instance, NULL))
        return true;
    if (strcmp(status, "suspended") == 0) {
        output_message("%s is suspended, so the wait goes on until it is resumed", id);
        return true;
    }
    if (strcmp(status, "idle") != 0 || json_array_size(awaited) == 0 ||
        !find(json_object_get(instance, "inbox"), "name", name))
        return false;
    char *names = output_names(instance, "waiting_for", "waiting_count", NAMES_SHOWN);
    if (find(awaited, NULL, name))
        output_message("%s has passed over an unread \"%s\": it waits for a newer one, or for "
                       "somebody else's",
                       id, name);
    else
        output_message("%s has not read \"%s\" yet, and waits for: %s", id, name, names);
    free(names);
    return true;
}

static bool tell_of_type(const json_t *status, const void *request)
{
    return wait_tell_of_pause(
        find(json_object_get(status, "services"), "type", output_field(request, "type")), NULL);
}

static bool put_question(struct client *client, json_t *request, const struct blob *data,
                         struct frame *reply, struct error *error)
{
    if (client->in_run)
        return client_call(client, json_incref(request), data, reply, error);
    const char *id = json_string_value(json_object_get(request, "instance"));
    struct inquiry inquiry = {id, id ? tell_of_instance : tell_of_type, request};
    client->lost = false;
    return client_send(client, json_incref(request), data, error) &&
           wait_receive(client, &inquiry, reply, error);
}

/* Takes `request`. With its dedupe key a question is harmless to repeat, so it outlives the daemon.
 */
static bool ask_from_outside(const struct invocation *invocation, struct client *client,
                             json_t *request, struct frame *reply, struct error *error)
{
    const struct option_value *timeout = &invocation->options[OPTION_TIMEOUT];
    int64_t deadline = timeout->given ? clock_after(clock_monotonic(), timeout->number) : NEVER;
    struct blob *data = NULL;
    bool answered = false, was_lost = false;
    bool goes_on = payload_from_options(invocation, OPTION_DATA, OPTION_DATA_FILE, &data, error);
    repeatable_make(request);
    while (goes_on) {
        if (deadline != NEVER)
            json_object_set_new(request, "timeout",
                                json_integer(MAX(deadline - clock_monotonic(), 0)));
        frame_clear(reply);
        answered = put_question(client, request, data, reply, error);
        goes_on = !answered && client->lost && error->code == ERROR_UNAVAILABLE;
        was_lost |= goes_on;
    }
    if (!answered && was_lost && error->code == ERROR_UNAVAILABLE)
        output_message("the question may be stored; ask again with the dedupe key \"%s\"",
                       output_field(request, "dedupe"));
    blob_unref(data);
    json_decref(request);
    return answered;
}

static int print_reply(const struct invocation *invocation, const struct frame *reply,
                       bool rejected)
{
    const char *id = output_field(reply->header, "instance");
    if (invocation_has(invocation, OPTION_JSON)) {
        json_t *summary = json_pack("{ss sb}", "id", id, "rejected", rejected);
        text_set_bytes(summary, "reply", blob_data(reply->payload), blob_size(reply->payload));
        output_json(summary);
        json_decref(summary);
    } else {
        output_payload(reply->payload);
    }
    if (rejected)
        output_message("%s rejected the question", id);
    return rejected ? error_exit_status(ERROR_FAILED) : 0;
}

int ask_command(const struct invocation *invocation)
{
    json_t *request = send_make_request(invocation);
    if (!request)
        return output_misuse("ask takes ID NAME, or --type TYPE --key KEY NAME");
    invocation_copy(invocation, OPTION_TIMEOUT, request, "timeout");

    struct client client;
    struct frame reply = {0};
    struct error error;
    client_init(&client, invocation);
    bool is_operation = operation_applies(&client);
    bool answered = is_operation ? operation_deliver(invocation, &client, request, OPTION_DATA,
                                                     OPTION_DATA_FILE, &reply, &error)
                                 : ask_from_outside(invocation, &client, request, &reply, &error);
    bool rejected = json_is_true(json_object_get(reply.header, "rejected"));
    int status =
        answered || rejected ? print_reply(invocation, &reply, rejected) : output_failure(&error);
    if (is_operation)
        hidden_failure_check(invocation, status);
    frame_clear(&reply);
    client_clear(&client);
    return status;
}
