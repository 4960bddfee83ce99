#include "workers/script/script.h"

#include "common/command.h"
#include "common/memory.h"
#include "workers/c/children.h"

#include <inttypes.h>
#include <stdlib.h>

struct script_run {
    struct script *script;
    struct run *run;
    int stop;
};

/* A live script adopts its own orphans, so whatever has fallen to the worker belonged to one that
 * has ended. The lock makes this wait for any that another run's sweep is still killing. */
static void sweep(struct script *script)
{
    pthread_mutex_lock(&script->sweeping);
    children_end_orphans();
    pthread_mutex_unlock(&script->sweeping);
}

static struct command_result run_script(const struct script_run *current)
{
    const struct run *run = current->run;
    char *variables[] = {
        memory_format("ROUSE_SOCKET=%s", run->session->options->socket),
        memory_format("ROUSE_RUN=%s", run->token),
        memory_format("ROUSE_INSTANCE=%s", run->instance),
        memory_format("ROUSE_TYPE=%s", run->type),
        memory_format("ROUSE_MACHINE=%s", run->session->machine),
        memory_format("ROUSE_FENCE=%" PRId64, run->fence),
        memory_string("ROUSE_WORKER"),
        memory_string("ROUSE_HANDLE"),
        NULL,
    };
    struct command_result result = command_run(&(struct command){.argv = current->script->argv,
                                                                 .variables = variables,
                                                                 .stop = &current->stop,
                                                                 .root = true});
    for (char **variable = variables; *variable; variable++)
        free(*variable);
    return result;
}

/* Returns whether `result` is an outcome of the workflow's own. */
static bool settle(const struct script_run *current, const struct command_result *result)
{
    sweep(current->script);
    if (result->end == COMMAND_SIGNALLED)
        run_abandon(current->run, "crash", result->message);
    return !current->run->stopped;
}

static void undo(const struct frame *directive, void *argument)
{
    const struct script_run *current = argument;
    int64_t handle = json_integer_value(json_object_get(directive->header, "handle"));
    struct command_result result =
        command_run_undo(json_object_get(directive->header, "undo"), handle, directive->payload,
                         &current->stop, true);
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
