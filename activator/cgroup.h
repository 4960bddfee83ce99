/* Works on version 2 cgroups, each named by its folder. A process cannot leave its cgroup with
 * setsid(). A cgroup also outlives the daemon, so the next daemon can kill what is left in it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* This process's cgroup, as a new string, or NULL if the hierarchy is not mounted. */
char *cgroup_own(void);

/* Whether `folder` is a cgroup that belongs to this user, with no link on the way to it. */
bool cgroup_is_own(const char *folder);

/* Returns the new folder, opened, or -1 with errno set. */
int cgroup_create(const char *folder);

/* All of a control file as a new string, or NULL with errno set. */
char *cgroup_read(const char *folder, const char *name);

/* False with errno set. */
bool cgroup_write(const char *folder, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool cgroup_has(const char *folder, pid_t pid);

/* Visits every process in and beneath it. */
void cgroup_each(const char *folder, void (*visit)(pid_t pid, void *context), void *context);

/* Sends SIGKILL to everything in and beneath it. False if that cannot be done. */
bool cgroup_kill(const char *folder);

/* Removes the cgroup, or returns false while a process lives in or beneath it. */
bool cgroup_remove(const char *folder);

/* Like fork(), but the child starts in the open folder `cgroup`, unless that is -1. That takes
 * microseconds, where moving a process can take milliseconds. The child comes from a raw clone, so
 * it may make system calls only. */
pid_t cgroup_fork_into(int cgroup);

/* Whether a process can really be started in `cgroup`, which a container may forbid. */
bool cgroup_takes_forks(int cgroup);
