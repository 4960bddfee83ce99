/* `check`: has the daemon replay instances against a program, and prints what does not fit. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/check_program.h"
#include "cli/commands/commands.h"
#include "common/clock.h"
#include "common/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* How often progress is told when stderr is not a terminal, as in a deploy's log. */
#define LOGGED_PROGRESS_MS 2000

static long long number_of(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* Takes `line`. */
static void print_line(char *line)
{
    output_line(line);
    free(line);
}

static void print_instance(const json_t *instance)
{
    const char *id = output_field(instance, "id"), *reason = output_field(instance, "reason");
    if (*reason)
        print_line(memory_format("%s: %s", id, reason));
    size_t i;
    const json_t *warning;
    json_array_foreach (json_object_get(instance, "warnings"), i, warning)
        print_line(memory_format("%s: warning (%s): %s", id, output_field(warning, "kind"),
                                 output_field(warning, "message")));
}

static void print_notes(const json_t *report, const char *program)
{
    size_t i;
    const char *op;
    json_t *item;
    json_array_foreach (json_object_get(report, "elsewhere"), i, item) {
        char *address = output_address(json_object_get(item, "address"));
        print_line(memory_format("%lld at the former address %s: checked against %s",
                                 number_of(item, "count"), address,
                                 program ? program : "the program there"));
        free(address);
    }
    json_object_foreach (json_object_get(report, "ignored"), op, item)
        print_line(memory_format("warning: code outside a step makes the command `%s`, which the "
                                 "check did not carry out; every real replay does",
                                 op));
    if (number_of(report, "omitted"))
        printf("and %lld more that are not listed\n", number_of(report, "omitted"));
}

static void print_summary(const json_t *report)
{
    static const struct {
        const char *key, *words;
    } counts[] = {{"misfits", "not fitting"},
                  {"failed", "could not be replayed"},
                  {"warned", "with warnings"},
                  {"empty", "with nothing recorded"}};
    long long checked = number_of(report, "checked");
    output_text(output_field(report, "type"));
    printf(": %lld checked, %lld fitting", checked,
           checked - number_of(report, "misfits") - number_of(report, "failed"));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (number_of(report, counts[i].key))
            printf(", %lld %s", number_of(report, counts[i].key), counts[i].words);
    putchar('\n');
}

static void print_report(const json_t *report, const char *program)
{
    size_t i;
    const json_t *instance;
    json_array_foreach (json_object_get(report, "instances"), i, instance)
        print_instance(instance);
    print_notes(report, program);
    if (*output_field(report, "problem"))
        print_line(memory_format("the check failed, with %lld checked: %s",
                                 number_of(report, "checked"), output_field(report, "problem")));
    else
        print_summary(report);
}

/* Returns the report, once the replies that come before it have been dealt with. */
static json_t *follow(struct client *client, struct check_program *program, struct error *error)
{
    bool watched = isatty(STDERR_FILENO), good = true;
    json_t *report = NULL;
    int64_t told_at = clock_monotonic();
    while (good && !report) {
        struct frame reply = {0};
        good = check_program_watch(program, client, error) && client_receive(client, &reply, error);
        if (good && !json_is_true(json_object_get(reply.header, "more"))) {
            report = json_loadb(blob_data(reply.payload), blob_size(reply.payload), 0, NULL);
            good = report || error_set(error, ERROR_PROTOCOL, "the daemon's answer is not JSON");
        } else if (good && json_object_get(reply.header, "worker")) {
            good = check_program_start(program, reply.header, client->path, error);
        } else if (good && (watched || clock_monotonic() - told_at >= LOGGED_PROGRESS_MS)) {
            told_at = clock_monotonic();
            fprintf(stderr, "%lld checked%c", number_of(reply.header, "checked"),
                    watched ? '\r' : '\n');
        }
        frame_clear(&reply);
    }
    if (watched)
        fprintf(stderr, "%30s\r", "");
    return report;
}

static bool read_history(const char *path, struct blob **history, struct error *error)
{
    return !path || (payload_read(path, history, error) &&
                     (blob_size(*history) > 0 ||
                      error_set(error, ERROR_INVALID, "the saved history %s is empty", path)));
}

int check_command(const struct invocation *invocation)
{
    const char *file = invocation_text(invocation, OPTION_HISTORY);
    if (invocation_has(invocation, OPTION_INSTANCE) == (invocation->operand_count > 0 || file))
        return output_misuse("check takes a type, --instance ID or --history FILE");
    struct error error;
    struct blob *history = NULL;
    if (!read_history(file, &history, &error)) {
        blob_unref(history);
        return output_failure(&error);
    }
    struct check_program program = {.path = invocation_text(invocation, OPTION_SERVICE)};
    json_t *request = invocation_request(invocation, "check", "type");
    invocation_copy(invocation, OPTION_INSTANCE, request, "instance");
    invocation_copy(invocation, OPTION_TIMEOUT, request, "timeout");
    if (program.path)
        json_object_set_new(request, "own_worker", json_true());

    struct client client;
    client_init(&client, invocation);
    json_t *report =
        client_send(&client, request, history, &error) ? follow(&client, &program, &error) : NULL;
    check_program_stop(&program);
    client_clear(&client);
    blob_unref(history);
    if (!report)
        return output_failure(&error);
    if (invocation_has(invocation, OPTION_JSON))
        output_json(report);
    else
        print_report(report, program.path);
    bool passed = json_is_true(json_object_get(report, "ok"));
    json_decref(report);
    return passed ? 0 : 1;
}
