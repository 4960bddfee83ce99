#include "activator/controllers.h"

#include "activator/cgroup.h"
#include "activator/children.h"
#include "common/memory.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define HANDED_DOWN "cgroup.subtree_control"
#define MEMBERS "cgroup.procs"

static const char *const names[] = {
    [CONTROLLER_MEMORY] = "memory",
    [CONTROLLER_CPU] = "cpu",
    [CONTROLLER_PIDS] = "pids",
};

const char *controllers_name(enum controller controller)
{
    return names[controller];
}

static bool offers(const char *own, const char *name)
{
    char *list = cgroup_read(own, "cgroup.controllers"), *rest = list;
    bool found = false;
    while (rest && !found)
        found = strcmp(strsep(&rest, " \n"), name) == 0;
    free(list);
    return found;
}

/* The machine's root cgroup may enable controllers while it holds processes. It is the only cgroup
 * without a cgroup.type file. */
static bool is_exempt(const char *own)
{
    char *type = cgroup_read(own, "cgroup.type");
    bool exempt = !type && errno == ENOENT;
    free(type);
    return exempt;
}

/* Moves the activator and its children out of `from`, and says whether that left it empty. */
static bool move_family(const char *from, const char *to)
{
    char *members = cgroup_read(from, MEMBERS);
    for (char *rest = members; rest;) {
        pid_t pid = (pid_t)strtol(strsep(&rest, "\n"), NULL, 10);
        if (pid == getpid() || children_include(pid))
            cgroup_write(to, MEMBERS, "%d", pid);
    }
    free(members);
    members = cgroup_read(from, MEMBERS);
    bool empty = members && !*members;
    free(members);
    return empty;
}

/* Empties the daemon's own cgroup, or changes nothing. If a process stayed behind, the kernel would
 * still enable cpu and pids, but would make the subtree threaded, and no cell can be used in a
 * threaded subtree. */
static bool vacate(struct controllers *controllers, const char *own, const char *cgroup)
{
    if (controllers->moved || is_exempt(own))
        return true;
    char *leaf = memory_format("%s/daemon", cgroup);
    mkdir(leaf, 0755);
    controllers->moved = move_family(own, leaf);
    if (!controllers->moved) {
        move_family(leaf, own);
        rmdir(leaf);
    }
    free(leaf);
    return controllers->moved;
}

static bool hand_down(struct controllers *controllers, const char *own, const char *cgroup,
                      const char *name, struct error *error)
{
    if (!offers(own, name))
        return error_set(error, ERROR_UNAVAILABLE, "the cgroup %s has no %s controller", own, name);
    if (!vacate(controllers, own, cgroup))
        return error_set(error, ERROR_UNAVAILABLE,
                         "roused shares the cgroup %s with other processes; give it its own", own);
    return (cgroup_write(own, HANDED_DOWN, "+%s", name) &&
            cgroup_write(cgroup, HANDED_DOWN, "+%s", name)) ||
           error_set(error, ERROR_UNAVAILABLE, "cannot enable the %s controller in %s: %m", name,
                     own);
}

bool controllers_enable(struct controllers *controllers, const char *cgroup,
                        enum controller controller, struct error *error)
{
    if (!cgroup)
        return error_set(error, ERROR_UNAVAILABLE,
                         "roused has no version 2 cgroup that it may write to");
    bool *enabled = &controllers->enabled[controller];
    char *copy = memory_string(cgroup);
    *enabled = *enabled || hand_down(controllers, dirname(copy), cgroup, names[controller], error);
    free(copy);
    return *enabled;
}

void controllers_restore(struct controllers *controllers, const char *cgroup)
{
    if (!controllers->moved)
        return;
    char *copy = memory_string(cgroup), *own = dirname(copy);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        cgroup_write(cgroup, HANDED_DOWN, "-%s", names[i]);
        cgroup_write(own, HANDED_DOWN, "-%s", names[i]);
    }
    char *leaf = memory_format("%s/daemon", cgroup);
    move_family(leaf, own);
    free(leaf);
    free(copy);
    *controllers = (struct controllers){0};
}
