/* rouse_serve() and rouse_worker_start(): pick the workflows to serve, and serve them. */
#include "workers/c/serve.h"

#include "common/memory.h"
#include "common/rundir.h"
#include "workers/c/place.h"
#include "workers/c/request.h"
#include "workers/c/template.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The workflows that one session chooses from. */
struct program {
    const struct rouse_workflow *workflows;
    size_t count;
    void *argument;
};

/* One type that is served inside an application. */
struct guest {
    struct rouse_workflow workflow;
    struct program program;
    struct session_options options;
    struct session *session;
    pthread_t reader;
    atomic_bool serving;
    bool retired;
    struct guest *next;
};

struct rouse_worker {
    char *folders;
    struct guest *guests;
};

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

static int complain(const struct error *error)
{
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, error->message);
    return error_exit_status(error->code);
}

static bool lacks(const char *type, struct error *error)
{
    return error_set(error, ERROR_INVALID, "%s has no workflow for the service type \"%s\"",
                     program_invocation_name, type);
}

static bool serves(const char *type, void *argument)
{
    const struct program *program = argument;
    return find_workflow(program->workflows, program->count, type) != NULL;
}

/* A worker without its workflow still registers, so that `rouse status` can say why. */
static void execute(struct run *run, void *argument)
{
    const struct program *program = argument;
    rouse_function *function = find_workflow(program->workflows, program->count, run->type);
    if (function) {
        place_run_workflow(run, function, program->argument);
        return;
    }
    struct error error;
    lacks(run->type, &error);
    run_abandon(run, "fault", error.message);
}

/* The caller frees its `socket`. */
static struct session_options describe(const char *type, struct program *program,
                                       const struct rouse_serve_options *options)
{
    return (struct session_options){.socket = options->socket ? memory_string(options->socket)
                                                              : rundir_find_socket(),
                                    .type = type,
                                    .application = options->application,
                                    .service = options->service,
                                    .folders = getenv("ROUSE_FOLDERS"),
                                    .wants_input = true,
                                    .takes_offers = true,
                                    .takes_grants = true,
                                    .execute = execute,
                                    .serves = serves,
                                    .argument = program};
}

static int work(const char *type, struct program *program,
                const struct rouse_serve_options *options)
{
    int status = options->after_fork ? options->after_fork(options->argument) : ROUSE_OK;
    struct error error = {0};
    if (status != ROUSE_OK) {
        error_set(&error, ERROR_FAILED, "after_fork returned %d", status);
        return complain(&error);
    }
    struct session_options session = describe(type, program, options);
    session.secret = getenv("ROUSE_WORKER");
    session.rejoins = true;
    bool retired = session_serve(&session, &error);
    free((char *)session.socket);
    return retired ? ROUSE_OK : complain(&error);
}

int rouse_serve_sized(const struct rouse_workflow *workflows, size_t count,
                      const struct rouse_serve_options *options, size_t size)
{
    struct rouse_serve_options chosen;
    struct error error = {0};
    if (!request_copy_options(&chosen, sizeof(chosen), options, size, &error))
        return complain(&error);

    /* The daemon's own workers are what it started them as, whatever the options say. */
    bool by_hand = !getenv("ROUSE_WORKER") && !getenv("ROUSE_TEMPLATE");
    if (by_hand && getenv("ROUSE_RUN") && !chosen.type && !chosen.socket) {
        error_set(&error, ERROR_INVALID,
                  "this program was run as a script: give its service kind = \"worker\"");
        return complain(&error);
    }
    if (!by_hand)
        chosen = (struct rouse_serve_options){.argument = chosen.argument,
                                              .after_fork = chosen.after_fork};
    const char *type = chosen.type ? chosen.type : getenv("ROUSE_TYPE");
    if (!type && count == 1)
        type = workflows[0].type;
    if (!type) {
        error_set(&error, ERROR_INVALID, "set ROUSE_TYPE to the service type to serve");
        return complain(&error);
    }

    struct program program = {workflows, count, chosen.argument};
    if (by_hand && !serves(type, &program) && !lacks(type, &error))
        return complain(&error);
    enum template_role role = template_serve(&error);
    if (role == TEMPLATE_WORKER)
        return work(type, &program, &chosen);
    return role == TEMPLATE_FINISHED ? ROUSE_OK : complain(&error);
}

static void *read_for(void *argument)
{
    struct guest *guest = argument;
    struct error error;
    guest->retired = session_read(guest->session, &error);
    if (!guest->retired)
        complain(&error);
    guest->serving = false;
    return NULL;
}

static void release(struct guest *guest)
{
    if (guest->session)
        session_close(guest->session);
    free((char *)guest->options.socket);
    free(guest);
}

static bool invite(struct rouse_worker *worker, const char *type, rouse_function *function,
                   const struct rouse_serve_options *options, struct error *error)
{
    if (!type)
        return error_set(error, ERROR_INVALID, "a workflow without a type needs the option `type`");
    if (!function)
        return lacks(type, error);
    struct guest *guest = memory_zeroed(sizeof(*guest));
    guest->workflow.function = function;
    guest->program = (struct program){&guest->workflow, 1, options->argument};
    guest->options = describe(type, &guest->program, options);
    guest->options.folders = worker->folders;
    guest->options.guest = true;
    guest->serving = true;
    guest->session = session_open(&guest->options, error);
    if (!guest->session || (pthread_create(&guest->reader, NULL, read_for, guest) != 0 &&
                            !error_set(error, ERROR_LIMIT, "cannot start a thread"))) {
        release(guest);
        return false;
    }
    guest->next = worker->guests;
    worker->guests = guest;
    return true;
}

int serve_within(const struct rouse_workflow *workflows, size_t count, struct rouse_worker **worker,
                 const struct rouse_serve_options *options, const char *folders)
{
    struct rouse_worker *made = memory_zeroed(sizeof(*made));
    made->folders = memory_string(folders);
    struct error error = {0};
    const char *only = options->type;
    bool well = !only || invite(made, only, find_workflow(workflows, count, only), options, &error);
    for (size_t i = 0; !only && well && i < count; i++)
        well = invite(made, workflows[i].type, workflows[i].function, options, &error);
    *worker = well ? made : NULL;
    if (well)
        return ROUSE_OK;
    rouse_worker_stop(made);
    return complain(&error);
}

int rouse_worker_start_sized(const struct rouse_workflow *workflows, size_t count,
                             struct rouse_worker **worker,
                             const struct rouse_serve_options *options, size_t size)
{
    struct rouse_serve_options chosen;
    struct error error;
    *worker = NULL;
    if (!request_copy_options(&chosen, sizeof(chosen), options, size, &error))
        return complain(&error);
    return serve_within(workflows, count, worker, &chosen, getenv("ROUSE_FOLDERS"));
}

bool rouse_worker_serving(const struct rouse_worker *worker)
{
    for (const struct guest *guest = worker->guests; guest; guest = guest->next)
        if (!guest->serving)
            return false;
    return true;
}

int rouse_worker_stop(struct rouse_worker *worker)
{
    if (!worker)
        return ROUSE_OK;
    for (struct guest *guest = worker->guests; guest; guest = guest->next)
        session_leave(guest->session);
    bool retired = true;
    for (struct guest *guest = worker->guests, *next; guest; guest = next) {
        next = guest->next;
        pthread_join(guest->reader, NULL);
        retired &= guest->retired;
        release(guest);
    }
    free(worker->folders);
    free(worker);
    return retired ? ROUSE_OK : ROUSE_UNAVAILABLE;
}
