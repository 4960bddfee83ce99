#include "activator/process.h"

#include "activator/cgroup.h"
#include "activator/credentials.h"
#include "activator/descendants.h"
#include "activator/environment.h"
#include "activator/folders.h"
#include "activator/limits.h"
#include "common/job.h"
#include "common/memory.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_script(const struct target *target)
{
    return target->application.is_command || strcmp(target->address.kind, "script") == 0;
}

const char *process_executable(const struct setup *setup, const struct target *target)
{
    return is_script(target) ? setup->installation->script_worker : target->application.program;
}

static void add_args(struct words *words, const struct config_service *service)
{
    for (size_t i = 0; i < service->args.count; i++)
        words_add(words, service->args.items[i]);
}

static void add_command(struct words *words, const struct setup *setup,
                        const struct config_service *service)
{
    struct words command = {0};
    words_split(&command, service->shell ?: JOB_SHELL);
    words_add(&command, service->command);
    /* The shell takes the next word as $0. */
    if (service->args.count > 0)
        words_add(&command, service->address.type);
    add_args(&command, service);
    char *rouse = memory_format("%s/rouse", setup->installation->bin_folder);
    job_add_words(words, &(struct job){rouse, command.items, service->retries, service->once});
    free(rouse);
    words_free(command.items);
}

static char **arguments_of(const struct setup *setup, const struct target *target)
{
    struct words words = {0};
    words_add(&words, process_executable(setup, target));
    if (target->application.is_command) {
        add_command(&words, setup, target->service);
        return words.items;
    }
    if (is_script(target))
        words_add(&words, target->application.program);
    add_args(&words, target->service);
    return words.items;
}

static bool execute(struct process *process, const struct setup *setup, const struct target *target,
                    const char *secret, char *const *variables, struct spawn_plan plan,
                    struct error *error)
{
    char *folders = folders_path(setup->config, target->service);
    char *credentials = credentials_path(setup->config, target->service);
    char **arguments = arguments_of(setup, target);
    char **environment = environment_build(&(struct environment_setup){
        .config = setup->config,
        .service = target->service,
        .bin_folder = setup->installation->bin_folder,
        .application = target->application.folder,
        .folders = folders,
        .from_file = variables,
        .credentials = credentials,
        .is_command = target->application.is_command,
        .secret = secret,
    });
    plan.arguments = arguments;
    plan.environment = environment;
    bool started = spawn_start(&plan, &process->child, error);
    environment_free(environment);
    words_free(arguments);
    free(credentials);
    free(folders);
    return started;
}

static bool make_cell(struct process *process, const struct setup *setup,
                      const struct target *target, bool template, int *fd, struct error *error)
{
    int passing = template ? PROCESS_FORKING_TASKS : 0;
    return containment_make_cell(setup->containment, template ? "template" : "worker",
                                 &process->cell, fd, error) &&
           limits_set_cell(setup->containment, process->cell, target->service, passing, error);
}

bool process_open_output(struct process *process, const struct setup *setup,
                         const struct target *target, int *writer, struct error *error)
{
    process->output = output_open(setup->base, target, writer, error);
    return process->output != NULL;
}

bool process_spawn(struct process *process, const struct setup *setup, const struct target *target,
                   const char *secret, int channel, char *const *variables, struct error *error)
{
    struct spawn_plan plan = {.service = target->service,
                              .folder = target->application.folder,
                              .channel = channel,
                              .output = -1,
                              .cgroup = -1};
    bool started = process_open_output(process, setup, target, &plan.output, error) &&
                   make_cell(process, setup, target, !secret, &plan.cgroup, error) &&
                   execute(process, setup, target, secret, variables, plan, error);
    if (plan.output >= 0)
        close(plan.output);
    if (plan.cgroup >= 0)
        close(plan.cgroup);
    if (started)
        output_name(process->output, process->child.pid);
    else
        process_release(process);
    return started;
}

bool process_adopt(struct process *process, pid_t pid, char **cell, struct error *error)
{
    if (!spawn_adopt(pid, &process->child, error))
        return false;
    /* The worker starts outside the cell if the template is a wrapper whose child does the forking,
     * because only the wrapper was moved. */
    if (*cell && !cgroup_has(*cell, pid) && !cgroup_write(*cell, "cgroup.procs", "%d", pid)) {
        error_set(error, ERROR_UNAVAILABLE, "cannot move a forked worker to %s: %m", *cell);
        spawn_release(&process->child);
        return false;
    }
    process->cell = *cell;
    *cell = NULL;
    output_name(process->output, pid);
    return true;
}

char *process_describe_end(const struct process *process, int status)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL && limits_killed_in(process->cell))
        return memory_string("was killed for lack of memory (see memory_max)");
    return spawn_describe_end(status);
}

char *process_add_tail(const struct process *process, char *reason)
{
    char *tail = process->output ? output_tail(process->output) : NULL;
    if (!tail)
        return reason;
    char *longer = memory_format("%s; its last output: %s", reason, tail);
    free(tail);
    free(reason);
    return longer;
}

struct family {
    pid_t *pids; /* the first is the worker's */
    size_t count;
};

static void add_member(pid_t pid, void *context)
{
    struct family *family = context;
    if (family->count == 0 || pid != family->pids[0])
        *APPEND(family->pids, family->count) = pid;
}

/* All are listed before any is signalled. So a child is found before its parent can die, and the
 * commands that a trap starts are left alone. */
void process_terminate(const struct process *process)
{
    struct family family = {0};
    add_member(process->child.pid, &family);
    if (process->cell)
        cgroup_each(process->cell, add_member, &family);
    else
        descendants_each(process->child.pid, add_member, &family);
    for (size_t i = 0; i < family.count; i++) {
        kill(family.pids[i], SIGTERM);
        kill(family.pids[i], SIGCONT);
    }
    free(family.pids);
}

void process_reaped(struct process *process)
{
    spawn_release(&process->child);
    containment_kill_cell(process->cell);
}

bool process_release(struct process *process)
{
    if (!containment_remove_cell(process->cell))
        return false;
    output_close(process->output);
    free(process->cell);
    *process = (struct process){0};
    return true;
}
