/* `schedule`: pauses, resumes, runs, backfills, adds or removes a schedule. */
#include "cli/base/client.h"
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/commands/commands.h"
#include "common/memory.h"
#include "common/text.h"

#include <stdlib.h>
#include <string.h>

static const char *const verbs[] = {"pause", "resume", "run", "backfill", "add", "remove"};

static const struct {
    const char *verb;
    const char *key; /* in the request, or NULL for the payload */
    enum option_id id;
    bool required;
} options[] = {
    {"backfill", "from", OPTION_FROM_TIME, true},
    {"backfill", "to", OPTION_TO, true},
    {"add", "cron", OPTION_CRON, true},
    {"add", "timezone", OPTION_TIMEZONE},
    {"add", "overlap", OPTION_OVERLAP},
    {"add", "missed", OPTION_MISSED},
    {"add", "jitter", OPTION_JITTER},
    {"add", "replace", OPTION_REPLACE},
    {"add", NULL, OPTION_INPUT},
    {"add", NULL, OPTION_INPUT_FILE},
};

static bool check_verb(const char *verb, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(verbs[i], verb) == 0)
            return true;
    return error_set(error, ERROR_INVALID,
                     "\"%.40s\" is not pause, resume, run, backfill, add or remove", verb);
}

static bool copy_options(const struct invocation *invocation, const char *verb, json_t *request,
                         struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const struct option *option = option_get(options[i].id);
        bool fits = strcmp(options[i].verb, verb) == 0;
        bool given = invocation_has(invocation, options[i].id);
        if (given && !fits)
            return error_set(error, ERROR_INVALID, "%s is only for `schedule %s`", option->name,
                             options[i].verb);
        if (!given && fits && options[i].required)
            return error_set(error, ERROR_INVALID, "`schedule %s` needs %s %s", verb, option->name,
                             option->placeholder);
        if (options[i].key)
            invocation_copy(invocation, options[i].id, request, options[i].key);
    }
    return true;
}

static void print_id(const json_t *id, bool as_json)
{
    json_t *object = json_pack("{sO}", "id", id);
    if (as_json)
        output_json(object);
    else
        output_line(output_field(object, "id"));
    json_decref(object);
}

static void print_answer(const struct blob *payload, bool as_json)
{
    json_t *answer = json_loadb(blob_data(payload), blob_size(payload), 0, NULL);
    const json_t *one = json_object_get(answer, "instance");
    const json_t *many = json_object_get(answer, "instances");
    if (one)
        print_id(one, as_json);
    for (size_t i = 0; i < json_array_size(many); i++)
        print_id(json_array_get(many, i), as_json);
    if (many && json_array_size(many) == 0)
        output_message("no time in that range lacks an instance");
    if (!one && !many && as_json)
        output_json(answer);
    json_decref(answer);
}

int schedule_command(const struct invocation *invocation)
{
    const char *verb = invocation->operands[0];
    struct error error;
    if (!check_verb(verb, &error))
        return output_failure(&error);
    char *op = memory_format("schedule_%s", verb);
    json_t *request = invocation_request(invocation, op, NULL);
    free(op);
    json_object_set_new(request, "type", text_json(invocation->operands[1]));
    json_object_set_new(request, "name", text_json(invocation->operands[2]));
    struct blob *input = NULL;
    struct frame reply = {0};
    bool done = copy_options(invocation, verb, request, &error) &&
                payload_from_options(invocation, OPTION_INPUT, OPTION_INPUT_FILE, &input, &error) &&
                client_call_once(invocation, json_incref(request), input, &reply, &error);
    if (done)
        print_answer(reply.payload, invocation_has(invocation, OPTION_JSON));
    frame_clear(&reply);
    blob_unref(input);
    json_decref(request);
    return done ? 0 : output_failure(&error);
}
