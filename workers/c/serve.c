/* rouse_serve(): picks the workflow for this worker's service type, and serves it. */
#include "workers/c/place.h"

#include "common/memory.h"
#include "common/rundir.h"
#include "workers/c/request.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void execute(struct run *run, void *argument)
{
    const struct rouse_branch *code = argument;
    place_run_workflow(run, code->function, code->argument);
}

static void refuse(struct run *run, void *argument)
{
    const struct error *error = argument;
    run_abandon(run, "fault", error->message);
}

static rouse_function *find_workflow(const struct rouse_workflow *workflows, size_t count,
                                     const char *type)
{
    rouse_function *fallback = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!workflows[i].type)
            fallback = workflows[i].function;
        else if (strcmp(workflows[i].type, type) == 0)
            return workflows[i].function;
    }
    return fallback;
}

static bool serve(const struct rouse_workflow *workflows, size_t count,
                  const struct rouse_serve_options *options, struct error *error)
{
    /* The daemon's own workers are what it started them as, whatever the options say. */
    bool by_hand = !getenv("ROUSE_WORKER");
    const char *type = by_hand && options->type ? options->type : getenv("ROUSE_TYPE");
    if (!type && count == 1)
        type = workflows[0].type;
    if (!type)
        return error_set(error, ERROR_INVALID, "set ROUSE_TYPE to the service type to serve");

    struct rouse_branch code = {find_workflow(workflows, count, type), options->argument};
    if (!code.function) {
        error_set(error, ERROR_INVALID, "%s has no workflow for the service type \"%s\"",
                  program_invocation_name, type);
        if (by_hand)
            return false;
    }

    /* A worker without its workflow still registers, so that `rouse status` can say why. */
    struct error missing = *error;
    char *socket =
        by_hand && options->socket ? memory_string(options->socket) : rundir_find_socket();
    bool retired = session_serve(
        &(struct session_options){.socket = socket,
                                  .type = type,
                                  .application = by_hand ? options->application : NULL,
                                  .service = by_hand ? options->service : NULL,
                                  .wants_input = true,
                                  .execute = code.function ? execute : refuse,
                                  .argument = code.function ? (void *)&code : &missing},
        error);
    free(socket);
    return retired;
}

int rouse_serve_sized(const struct rouse_workflow *workflows, size_t count,
                      const struct rouse_serve_options *options, size_t size)
{
    struct request check = {0};
    struct rouse_serve_options chosen;
    request_options(&check, &chosen, sizeof(chosen), options, size);

    struct error error = {0};
    bool retired = request_check(&check, &error) && serve(workflows, count, &chosen, &error);
    request_clear(&check);
    if (retired)
        return ROUSE_OK;
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, error.message);
    return error_exit_status(error.code);
}
