/* `rouse logs`: what an instance's runs have written. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/commands/commands.h"
#include "common/instance.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define FOLLOW_GAP_MS 200

static void print_lines(const struct invocation *invocation, const json_t *answer)
{
    long long dropped = json_integer_value(json_object_get(answer, "dropped"));
    if (dropped > 0)
        output_message("%lld earlier line%s no longer kept; see the daemon's log", dropped,
                       dropped == 1 ? " is" : "s are");
    size_t index;
    const json_t *line;
    json_array_foreach (json_object_get(answer, "lines"), index, line) {
        if (invocation_has(invocation, OPTION_JSON)) {
            output_json(line);
        } else {
            output_text(output_field(line, "at"));
            putchar(' ');
            if (*output_field(line, "source")) {
                putchar('[');
                output_text(output_field(line, "source"));
                (void)fputs("] ", stdout);
            }
            output_text(output_field(line, "text"));
            putchar('\n');
        }
    }
}

static bool has_finished(const json_t *answer)
{
    enum instance_status status;
    struct error error;
    return instance_status_parse(output_field(answer, "status"), &status, &error) &&
           instance_status_finished(status);
}

/* False once nobody reads stdout, so that `logs -f | grep -q ready` ends on a quiet instance. */
static bool pause_for_more(void)
{
    return output_flush() == 0 &&
           poll(&(struct pollfd){.fd = STDOUT_FILENO}, 1, FOLLOW_GAP_MS) <= 0;
}

int logs_command(const struct invocation *invocation)
{
    struct client client;
    struct error error;
    client_init(&client, invocation);
    json_t *request = invocation_request(invocation, "logs", "instance");
    int status = 0;
    for (bool more = true; more;) {
        client.lost = false;
        json_t *answer = client_query(&client, json_incref(request), &error);
        if (answer) {
            print_lines(invocation, answer);
            json_object_set(request, "after", json_object_get(answer, "next"));
            more = invocation_has(invocation, OPTION_FOLLOW) && !has_finished(answer) &&
                   pause_for_more();
            json_decref(answer);
        } else if (!client.lost || error.code != ERROR_UNAVAILABLE) {
            status = output_failure(&error);
            more = false;
        }
    }
    json_decref(request);
    client_clear(&client);
    return status;
}
