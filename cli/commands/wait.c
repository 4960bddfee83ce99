#include "cli/commands/wait.h"

#include "cli/base/output.h"
#include "cli/commands/commands.h"
#include "common/clock.h"
#include "common/memory.h"
#include "common/text.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Between looks at why an instance is taking its time. */
#define FIRST_GAP_MS 2000
#define LONGEST_GAP_MS 60000

/* A reason often ends with a script's stderr, whose lines stay lines. */
static void print_reason(const char *id, const char *verb, const char *status, const char *reason)
{
    char *lines = memory_string(reason), *rest = lines;
    output_message("%s %s %s%s%s", id, verb, status, *reason ? ": " : "", strsep(&rest, "\n"));
    while (rest)
        output_message("  %s", strsep(&rest, "\n"));
    free(lines);
}

static int print_outcome(const struct invocation *invocation, const char *id,
                         const struct frame *reply)
{
    const char *status = output_field(reply->header, "status");
    const char *reason = output_field(reply->header, "reason");
    json_t *warnings = json_object_get(reply->header, "warnings");
    if (invocation_has(invocation, OPTION_JSON)) {
        json_t *outcome =
            json_pack("{ss ss ss?}", "id", id, "status", status, "reason", *reason ? reason : NULL);
        text_set_bytes(outcome, "result", blob_data(reply->payload), blob_size(reply->payload));
        json_object_set_new(outcome, "warnings", warnings ? json_incref(warnings) : json_array());
        output_json(outcome);
        json_decref(outcome);
    } else {
        output_payload(reply->payload);
    }
    output_instance_warnings(reply->header);
    if (strcmp(status, "completed") == 0)
        return 0;

    bool suspended = strcmp(status, "suspended") == 0;
    print_reason(id, suspended ? "is" : "ended as", status, reason);
    if (suspended) {
        char *word = text_shell_word(id);
        output_message("for the way on, run: rouse show %s%s%s",
                       invocation_has(invocation, OPTION_LOCAL) ? "--local " : "",
                       *id == '-' ? "-- " : "", word);
        free(word);
    }
    return error_exit_status(ERROR_FAILED);
}

static json_t *wait_request(const char *id, int64_t deadline)
{
    json_t *request = json_pack("{ss ss}", "op", "wait", "instance", id);
    if (deadline != NEVER) {
        int64_t left = deadline - clock_monotonic();
        json_object_set_new(request, "timeout", json_integer(left > 0 ? left : 0));
    }
    return request;
}

bool wait_tell_of_pause(const json_t *described, const char *id)
{
    if (!json_is_true(json_object_get(described, "paused")))
        return false;
    char *type = text_shell_word(output_field(described, "type"));
    output_message("the type%s%s is paused, so the wait goes on until: rouse pause %s --off",
                   id ? " of " : "", id ? id : "", type);
    free(type);
    return true;
}

bool wait_tell_of_obstacle(const json_t *instance, const void *context)
{
    (void)context;
    const char *id = output_field(instance, "id"), *problem = output_field(instance, "problem");
    if (*problem)
        print_reason(id, "cannot run", "on this machine, so the wait goes on", problem);
    return *problem || wait_tell_of_pause(instance, id);
}

static bool is_silent(const struct client *client, int gap)
{
    return !frame_reader_midway(&client->reader) &&
           poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, gap) == 0;
}

bool wait_receive(struct client *client, const struct inquiry *inquiry, struct frame *reply,
                  struct error *error)
{
    int64_t awaited = client->last_id;
    bool told = false;
    for (int gap = FIRST_GAP_MS;; gap = MIN(2 * gap, LONGEST_GAP_MS)) {
        if (!told && is_silent(client, gap) &&
            !client_send(client,
                         json_pack("{ss ss*}", "op", inquiry->id ? "show" : "status", "instance",
                                   inquiry->id),
                         NULL, error))
            return false;
        bool good = client_receive(client, reply, error);
        if (json_integer_value(json_object_get(reply->header, "id")) <= awaited)
            return good;
        json_t *found = json_loadb(blob_data(reply->payload), blob_size(reply->payload), 0, NULL);
        told = good && inquiry->tell(found, inquiry->context);
        json_decref(found);
        frame_clear(reply);
    }
}

static int await(const struct invocation *invocation, struct client *client, const char *id,
                 bool asked)
{
    const struct option_value *timeout = &invocation->options[OPTION_TIMEOUT];
    int64_t deadline = timeout->given ? clock_after(clock_monotonic(), timeout->number) : NEVER;
    struct error error;
    struct frame reply = {0};
    struct inquiry inquiry = {id, wait_tell_of_obstacle};
    bool answered = asked && wait_receive(client, &inquiry, &reply, &error);

    /* Asking again is harmless, so a wait outlives a restart of the daemon. */
    bool again = !asked || (!answered && client->lost);
    while (again) {
        frame_clear(&reply);
        client->lost = false;
        json_t *request = wait_request(id, deadline);
        answered = client->in_run ? client_call(client, request, NULL, &reply, &error)
                                  : client_send(client, request, NULL, &error) &&
                                        wait_receive(client, &inquiry, &reply, &error);
        again = !answered && client->lost && error.code == ERROR_UNAVAILABLE;
    }
    int status = answered ? print_outcome(invocation, id, &reply) : output_failure(&error);
    frame_clear(&reply);
    return status;
}

int wait_for_answer(const struct invocation *invocation, struct client *client, const char *id)
{
    return await(invocation, client, id, true);
}

int wait_command(const struct invocation *invocation)
{
    struct client client;
    client_init(&client, invocation);
    int status = await(invocation, &client, invocation->operands[0], false);
    client_clear(&client);
    return status;
}
