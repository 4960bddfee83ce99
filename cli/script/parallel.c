/* `parallel`: runs branches at the same time, and prints their output in order. */
#include "cli/base/output.h"
#include "cli/base/payload.h"
#include "cli/base/run_env.h"
#include "cli/script/directive.h"
#include "cli/script/hidden_failure.h"
#include "cli/script/operation.h"
#include "cli/script/script.h"
#include "cli/script/user_code.h"
#include "common/limits.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Running a branch takes three descriptors, and starting it three more. */
#define DESCRIPTORS_PER_BRANCH 6
#define SPARE_DESCRIPTORS 64

struct parallel {
    const struct invocation *invocation;
    struct user_code code;
    size_t most;           /* branches: a recorded list may be longer than today's file */
    struct blob **outputs; /* each written by its branch's thread alone */
};

static struct command_result run_item(const struct parallel *parallel,
                                      const struct directive *directive, struct command how)
{
    char **argv = NULL;
    size_t count = 0;
    for (char **word = parallel->invocation->argv; *word; word++)
        *APPEND(argv, count) = *word;
    *APPEND(argv, count) = (char *)blob_data(directive->frame->payload);
    *APPEND(argv, count) = NULL;
    how.argv = argv;
    struct command_result result = user_code_run_words(&parallel->code, directive->handle, how);
    free(argv);
    return result;
}

static struct command_result run_branch(const struct directive *directive, void *context)
{
    struct parallel *parallel = context;
    const struct invocation *invocation = parallel->invocation;
    size_t index = (size_t)json_integer_value(json_object_get(directive->frame->header, "index"));
    if (index >= parallel->most)
        run_env_abandon("the daemon asked for a branch that does not exist");
    char *source = memory_format("%s/%zu", invocation->operands[0], index);
    struct command how = {.quiet = directive->quiet, .source = source};
    struct command_result result = invocation->argv
                                       ? run_item(parallel, directive, how)
                                       : user_code_run_text(&parallel->code, directive->handle,
                                                            invocation->operands[index + 1], how);
    free(source);
    parallel->outputs[index] = result.output;
    result.output = NULL;
    return result;
}

static void make_room_for(size_t branches, const struct option_value *limit)
{
    if (limit->given && (size_t)limit->number < branches)
        branches = (size_t)limit->number;
    rlim_t needed = branches * DESCRIPTORS_PER_BRANCH + SPARE_DESCRIPTORS;
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || files.rlim_cur >= needed)
        return;
    files.rlim_cur = needed < files.rlim_max ? needed : files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static json_t *parallel_request(const struct invocation *invocation, struct blob **items)
{
    json_t *request = invocation_request(invocation, "parallel", "name");
    invocation_copy(invocation, OPTION_ANY, request, "any");
    invocation_copy(invocation, OPTION_LIMIT, request, "limit");
    invocation_copy(invocation, OPTION_UNDO_LIMIT, request, "undo_limit");
    *items = NULL;
    if (!invocation->argv) {
        json_int_t count = (json_int_t)invocation->operand_count - 1;
        json_object_set_new(request, "count", json_integer(count));
        return request;
    }
    size_t count;
    struct error error;
    json_object_set_new(request, "each", json_true());
    if (!payload_read_list(invocation_text(invocation, OPTION_EACH), items, &count, &error))
        operation_mark_unreadable(request, &error);
    return request;
}

static void print_outputs(const struct parallel *parallel, const json_t *last)
{
    const json_t *winner = json_object_get(last, "winner");
    bool race = invocation_has(parallel->invocation, OPTION_ANY);
    for (size_t i = 0; i < parallel->most; i++) {
        bool won = json_is_integer(winner) && (size_t)json_integer_value(winner) == i;
        if (parallel->outputs[i] && (!race || won))
            output_payload(parallel->outputs[i]);
        blob_unref(parallel->outputs[i]);
    }
}

int parallel_command(const struct invocation *invocation)
{
    bool each = invocation_has(invocation, OPTION_EACH);
    if (each != (invocation->argv != NULL) || each != (invocation->operand_count == 1))
        return output_misuse("parallel takes either quoted commands, NAME 'CMD' 'CMD'..., or a "
                             "list and one command, NAME --each F -- CMD...");
    /* Were NAME left out, the first command would be taken for it and never run. */
    if (!each && strpbrk(invocation->operands[0], " /"))
        return output_misuse("parallel needs a NAME before its commands, with no space or slash");
    const struct option_value *limit = &invocation->options[OPTION_LIMIT];
    if (limit->given && limit->number == 0)
        return output_misuse("--limit must be at least 1");
    const struct option_value *undo_limit = &invocation->options[OPTION_UNDO_LIMIT];
    if (undo_limit->given && undo_limit->number == 0)
        return output_misuse("--undo-limit must be at least 1");

    struct parallel parallel = {
        .invocation = invocation,
        .most = each ? LIMIT_BRANCHES : invocation->operand_count - 1,
    };
    parallel.outputs = memory_zeroed(parallel.most * sizeof(struct blob *));
    user_code_init(&parallel.code);
    make_room_for(parallel.most, limit);

    struct blob *items;
    struct frame last;
    struct directive_follower follower = {run_branch, &parallel, .concurrent = true};
    json_t *request = parallel_request(invocation, &items);
    int status = directive_follow(invocation, request, items, &follower, &last);
    hidden_failure_check(invocation, status);
    print_outputs(&parallel, last.header);
    frame_clear(&last);
    blob_unref(items);
    user_code_clear(&parallel.code);
    free(parallel.outputs);
    return status;
}
