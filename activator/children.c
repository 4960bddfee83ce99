#include "activator/children.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/wait.h>

/* waitid() answers in one system call. Reading the parent from /proc/PID/stat would take three, and
 * a parser. */
static bool has_child(idtype_t which, pid_t pid)
{
    siginfo_t info;
    return waitid(which, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool children_include(pid_t pid)
{
    return pid > 0 && has_child(P_PID, pid);
}

/* /proc/PID/task/TID/children would be shorter, but not every kernel is built with it. */
bool children_each(void (*visit)(pid_t child, void *context), void *context)
{
    if (!has_child(P_ALL, 0))
        return true;
    DIR *processes = opendir("/proc");
    if (!processes)
        return false;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (children_include(pid))
            visit(pid, context);
    }
    closedir(processes);
    return true;
}
