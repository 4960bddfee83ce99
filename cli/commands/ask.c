/* `ask`: a question for an instance, and its reply. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/commands.h"
#include "cli/commands/send.h"
#include "cli/script/hidden_failure.h"
#include "cli/script/operation.h"
#include "common/clock.h"
#include "common/repeatable.h"
#include "common/text.h"

#include <sys/param.h>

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
        answered = client_call(client, json_incref(request), data, reply, error);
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
