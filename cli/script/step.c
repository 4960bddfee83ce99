/* `step`: runs a command and records its outcome, or replays that. */
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/script/directive.h"
#include "cli/script/script.h"
#include "cli/script/user_code.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/utf8.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* With the hash of the rest, this fits the protocol's 1 KiB. */
#define ARGUMENTS_SHOWN 960

struct step {
    const struct invocation *invocation;
    struct user_code code;
    struct blob *input;
};

/* This text is stored and compared on replay, so its form must never change. */
static json_t *describe_arguments(char *const *argv)
{
    char *line = user_code_quote(argv);
    char *text = text_from_bytes(line, strlen(line));
    size_t shown = utf8_prefix(text, ARGUMENTS_SHOWN);
    json_t *arguments =
        text[shown] ? json_sprintf("%.*s... #%016" PRIx64, (int)shown, text, text_hash(line))
                    : json_string(text);
    free(text);
    free(line);
    return arguments;
}

static json_t *step_request(const struct step *step)
{
    const struct invocation *invocation = step->invocation;
    json_t *request = invocation_request(invocation, "step", "name");
    if (!invocation_has(invocation, OPTION_ANY_ARGS))
        json_object_set_new(request, "arguments", describe_arguments(invocation->argv));
    invocation_copy(invocation, OPTION_RETRIES, request, "retries");
    invocation_copy(invocation, OPTION_BACKOFF, request, "backoff");
    invocation_copy(invocation, OPTION_MAX_BACKOFF, request, "max_backoff");
    invocation_copy(invocation, OPTION_EVERY, request, "every");
    invocation_copy(invocation, OPTION_FOR, request, "for");
    invocation_copy(invocation, OPTION_ONCE, request, "once");
    user_code_add_undo(&step->code, request, invocation_text(invocation, OPTION_UNDO));
    return request;
}

static void warn_of_pipe(const struct invocation *invocation)
{
    struct stat input;
    if (!invocation_has(invocation, OPTION_STDIN) && fstat(STDIN_FILENO, &input) == 0 &&
        S_ISFIFO(input.st_mode))
        output_message("warning: step %s does not read the pipe on its stdin; add --stdin to give "
                       "it to the command, or </dev/null if it is not meant for it",
                       invocation->operands[0]);
}

static void judge_failure(const struct invocation *invocation, const struct command_result *result,
                          json_t *end)
{
    if (result->end == COMMAND_OVERFLOWED ||
        option_lists_code(&invocation->options[OPTION_NO_RETRY_ON], result->status))
        json_object_set_new(end, "retry", json_false());
    /* A command that never began had no effect. */
    if (result->end == COMMAND_UNRUNNABLE ||
        option_lists_code(&invocation->options[OPTION_FAILED_ON], result->status))
        json_object_set_new(end, "certain", json_true());
}

static struct command_result run_try(const struct directive *directive, void *context)
{
    const struct step *step = context;
    const struct invocation *invocation = step->invocation;
    const json_t *header = directive->frame->header;
    long long attempt = json_integer_value(json_object_get(header, "attempt"));
    if (attempt == 1)
        warn_of_pipe(invocation);

    char *variables[] = {memory_format("ROUSE_STEP_KEY=%s", output_field(header, "key")),
                         memory_format("ROUSE_ATTEMPT=%lld", attempt), NULL};
    struct command how = {
        .argv = invocation->argv,
        .variables = variables,
        .input = step->input,
        .output = invocation_has(invocation, OPTION_LOG) ? COMMAND_TO_STDERR : COMMAND_CAPTURE,
        .timeout = invocation->options[OPTION_TIMEOUT].number,
    };
    struct command_result result = user_code_run_words(&step->code, directive->handle, how);
    if (result.status != 0)
        judge_failure(invocation, &result, directive->end);
    free(variables[0]);
    free(variables[1]);
    return result;
}

int step_command(const struct invocation *invocation)
{
    const struct option_value *timeout = &invocation->options[OPTION_TIMEOUT];
    if (timeout->given && timeout->number == 0)
        return output_misuse("--timeout 0 leaves the step no time; for no limit, say never");
    struct step step = {.invocation = invocation};
    struct error error;
    if (invocation_has(invocation, OPTION_STDIN) && !payload_read("-", &step.input, &error))
        return output_failure(&error);
    user_code_init(&step.code);

    struct frame last;
    struct directive_follower follower = {.run = run_try, .context = &step};
    int status = directive_follow(invocation, step_request(&step), NULL, &follower, &last);
    output_payload(last.payload);
    frame_clear(&last);
    user_code_clear(&step.code);
    blob_unref(step.input);
    return status;
}
