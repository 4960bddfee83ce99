#include "workers/script/script.h"

#include "common/command.h"
#include "common/memory.h"
#include "common/timestamp.h"
#include "workers/c/children.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_LINE 2048

struct script_run {
    struct script *script;
    struct run *run;
    int stop;
    char line[LONGEST_LINE]; /* of stderr, not yet ended */
    size_t line_size;
};

static bool by_hand(const struct script_run *current)
{
    return !current->run->session->options->secret;
}

static void end_line(struct script_run *current)
{
    if (current->line_size > 0)
        run_log_add(&current->run->log, (struct run_log_source){0}, current->line,
                    current->line_size);
    current->line_size = 0;
}

/* Whole lines go on together. One that is too long goes in pieces. */
static void hear(const char *bytes, size_t size, void *listener)
{
    struct script_run *current = listener;
    if (by_hand(current))
        fwrite(bytes, 1, size, stderr);
    for (size_t taken; size > 0; bytes += taken, size -= taken) {
        size_t room = LONGEST_LINE - current->line_size;
        taken = size < room ? size : room;
        const char *newline = memrchr(bytes, '\n', taken);
        if (newline)
            taken = (size_t)(newline - bytes) + 1;
        memcpy(current->line + current->line_size, bytes, taken);
        current->line_size += taken;
        if (newline || current->line_size == LONGEST_LINE)
            end_line(current);
    }
}

/* Somebody who starts the worker by hand wants to see the replay too. */
static struct command supervision(struct script_run *current, bool replaying)
{
    return (struct command){.stop = &current->stop,
                            .root = true,
                            .quiet = replaying && !by_hand(current),
                            .listen = hear,
                            .listener = current};
}

/* A live script adopts its own orphans, so whatever has fallen to the worker belonged to one that
 * has ended. The lock makes this wait for any that another run's sweep is still killing. */
static void sweep(struct script *script)
{
    pthread_mutex_lock(&script->sweeping);
    children_end_orphans();
    pthread_mutex_unlock(&script->sweeping);
}

static struct command_result run_script(struct script_run *current)
{
    const struct run *run = current->run;
    char time[TIMESTAMP_TEXT_SIZE];
    char *variables[] = {
        memory_format("ROUSE_SOCKET=%s", run->session->options->socket),
        memory_format("ROUSE_RUN=%s", run->token),
        memory_format("ROUSE_INSTANCE=%s", run->instance),
        memory_format("ROUSE_TYPE=%s", run->type),
        memory_format("ROUSE_MACHINE=%s", run->session->machine),
        memory_format("ROUSE_FENCE=%" PRId64, run->fence),
        run->scheduled_at
            ? memory_format("ROUSE_SCHEDULED_AT=%s", timestamp_format(run->scheduled_at, time))
            : memory_string("ROUSE_SCHEDULED_AT"),
        memory_string("ROUSE_WORKER"),
        memory_string("ROUSE_HANDLE"),
        NULL,
    };
    struct command how = supervision(current, run->replaying);
    how.argv = current->script->argv;
    how.variables = variables;
    struct command_result result = command_run(&how);
    for (char **variable = variables; *variable; variable++)
        free(*variable);
    return result;
}

/* Returns whether `result` is an outcome of the workflow's own. */
static bool settle(struct script_run *current, const struct command_result *result)
{
    end_line(current);
    sweep(current->script);
    if (result->end == COMMAND_SIGNALLED)
        run_abandon(current->run, "crash", result->message);
    return !current->run->stopped;
}

static void undo(const struct frame *directive, void *argument)
{
    struct script_run *current = argument;
    bool replaying = json_is_true(json_object_get(directive->header, "replaying"));
    int64_t handle = json_integer_value(json_object_get(directive->header, "handle"));
    struct command_result result =
        command_run_undo(json_object_get(directive->header, "undo"), handle, directive->payload,
                         supervision(current, replaying));
    if (settle(current, &result))
        run_end(current->run, handle,
                &(struct run_outcome){.status = result.status, .message = result.message});
    command_result_clear(&result);
}

void script_execute(struct run *run, void *argument)
{
    struct script_run current = {.script = argument, .run = run, .stop = run_stop_fd(run)};
    if (current.stop < 0) {
        run_abandon(run, "fault", "the worker has run out of descriptors");
        return;
    }

    struct command_result result = run_script(&current);
    if (result.end == COMMAND_UNRUNNABLE)
        run_abandon(run, "fault", result.message);
    else if (settle(&current, &result))
        run_finish(run,
                   &(struct run_outcome){
                       .status = result.status, .message = result.message, .output = result.output},
                   undo, &current);
    command_result_clear(&result);
}
