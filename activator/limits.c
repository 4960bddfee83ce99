#include "activator/limits.h"

#include "activator/cgroup.h"
#include "common/memory.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define CPU_PERIOD_US INT64_C(100000)
#define MOST_TASKS 4194304 /* the most that pids.max accepts */

/* The limit on open files that roused was started with. It is global, because a process has one set
 * of limits. */
static struct rlimit given_files;

static rlim_t most_files(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    return files.rlim_max;
}

static bool set_files(rlim_t count)
{
    return setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, count}) == 0;
}

void limits_open(void)
{
    getrlimit(RLIMIT_NOFILE, &given_files);
    set_files(given_files.rlim_max);
}

struct rlimit *limits_given_files(void)
{
    return &given_files;
}

/* Takes `text`. */
static void note(json_t *notes, const struct config_service *service, char *text)
{
    json_array_append_new(
        notes, json_pack("{s:s,s:o}", "type", service->address.type, "text", text_json(text)));
    free(text);
}

/* The only sure way to know whether a niceness is allowed is to try it. Going back to the higher
 * niceness needs no privilege. */
static bool may_be_as_nice(int wanted)
{
    int own = getpriority(PRIO_PROCESS, 0);
    return wanted >= own ||
           (setpriority(PRIO_PROCESS, 0, wanted) == 0 && setpriority(PRIO_PROCESS, 0, own) == 0);
}

static void prepare_process(const struct config_service *service, json_t *notes)
{
    if ((rlim_t)service->open_files > most_files() && !set_files((rlim_t)service->open_files))
        note(notes, service,
             memory_format("open_files is held to %ju: roused may not raise it further",
                           (uintmax_t)most_files()));
    if (!may_be_as_nice(service->nice))
        note(notes, service,
             memory_string("nice is not applied: roused may not lower its niceness so far"));
}

static void prepare_cell(struct containment *containment, const struct config_service *service,
                         json_t *notes)
{
    const struct {
        const char *key;
        bool wanted;
        enum controller controller;
    } limits[] = {
        {"memory_max", service->memory_max > 0, CONTROLLER_MEMORY},
        {"cpu_max", service->cpu_max > 0, CONTROLLER_CPU},
        {"tasks_max", service->tasks_max > 0, CONTROLLER_PIDS},
    };
    struct error error;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].wanted && !controllers_enable(&containment->controllers, containment->cgroup,
                                                    limits[i].controller, &error))
            note(notes, service,
                 memory_format("%s is not applied: %s", limits[i].key, error.message));
}

json_t *limits_prepare(struct containment *containment, const struct config *config)
{
    json_t *notes = json_array();
    for (size_t i = 0; i < config->service_count; i++) {
        prepare_process(&config->services[i], notes);
        prepare_cell(containment, &config->services[i], notes);
    }
    return notes;
}

bool limits_assume(const struct config_service *service)
{
    rlim_t files = MIN((rlim_t)service->open_files, most_files());
    return (files ? set_files(files) : setrlimit(RLIMIT_NOFILE, &given_files) == 0) &&
           (service->nice == CONFIG_NICE_OFF || setpriority(PRIO_PROCESS, 0, service->nice) == 0 ||
            errno == EACCES) &&
           (!service->no_new_privileges || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

/* Swap is limited too, or a worker at its limit would only spill into swap. Not every kernel has
 * that limit. */
static bool set_memory(const char *cell, int64_t bytes)
{
    return cgroup_write(cell, "memory.max", "%" PRId64, bytes) &&
           (cgroup_write(cell, "memory.swap.max", "0") || errno == ENOENT);
}

bool limits_set_cell(const struct containment *containment, const char *cell,
                     const struct config_service *service, int extra_tasks, struct error *error)
{
    const bool *enabled = containment->controllers.enabled;
    bool set = true;
    if (service->memory_max && enabled[CONTROLLER_MEMORY])
        set = set_memory(cell, service->memory_max);
    if (set && service->cpu_max && enabled[CONTROLLER_CPU])
        set = cgroup_write(cell, "cpu.max", "%" PRId64 " %" PRId64,
                           CPU_PERIOD_US / 100 * service->cpu_max, CPU_PERIOD_US);
    if (set && service->tasks_max && enabled[CONTROLLER_PIDS])
        set =
            cgroup_write(cell, "pids.max", "%d", MIN(service->tasks_max + extra_tasks, MOST_TASKS));
    return set || error_set(error, ERROR_UNAVAILABLE, "cannot set the limits of %s: %m", cell);
}

bool limits_killed_in(const char *cell)
{
    char *events = cell ? cgroup_read(cell, "memory.events") : NULL;
    bool killed = events && strstr(events, "\noom_kill ") && !strstr(events, "\noom_kill 0\n");
    free(events);
    return killed;
}
