#include "activator/cgroup.h"

#include "common/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#define WALK_DESCRIPTORS 4

static const char *mount_point(void)
{
    static const char *const places[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    struct statfs system;
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (statfs(places[i], &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC)
            return places[i];
    return NULL;
}

char *cgroup_own(void)
{
    const char *root = mount_point();
    FILE *file = root ? fopen("/proc/self/cgroup", "re") : NULL;
    if (!file)
        return NULL;
    char *line = NULL, *folder = NULL;
    size_t size = 0;
    while (!folder && getline(&line, &size, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        /* A path that begins with ".." is outside this cgroup namespace. */
        if (strncmp(line, "0::/", 4) == 0 && strncmp(line, "0::/..", 6) != 0)
            folder = memory_format("%s%s", root, line[4] ? line + 3 : "");
    }
    free(line);
    (void)fclose(file);
    return folder;
}

bool cgroup_is_own(const char *folder)
{
    char *real = realpath(folder, NULL);
    struct statfs system;
    struct stat file;
    bool own = real && strcmp(real, folder) == 0 && statfs(folder, &system) == 0 &&
               system.f_type == CGROUP2_SUPER_MAGIC && stat(folder, &file) == 0 &&
               file.st_uid == geteuid();
    free(real);
    return own;
}

int cgroup_create(const char *folder)
{
    return mkdir(folder, 0755) == 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

char *cgroup_read(const char *folder, const char *name)
{
    char *path = memory_format("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return NULL;
    char *text = NULL;
    size_t size = 0;
    if (getdelim(&text, &size, '\0', file) < 0) {
        free(text);
        text = ferror(file) ? NULL : memory_string("");
    }
    (void)fclose(file);
    return text;
}

bool cgroup_write(const char *folder, const char *name, const char *format, ...)
{
    char *path = memory_format("%s/%s", folder, name);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return false;
    va_list arguments;
    va_start(arguments, format);
    bool written = vdprintf(fd, format, arguments) > 0;
    va_end(arguments);
    close(fd);
    return written;
}

bool cgroup_has(const char *folder, pid_t pid)
{
    char *members = cgroup_read(folder, "cgroup.procs"), *rest = members;
    bool found = false;
    while (rest && !found)
        found = strtol(strsep(&rest, "\n"), NULL, 10) == pid;
    free(members);
    return found;
}

void cgroup_each(const char *folder, void (*visit)(pid_t pid, void *context), void *context)
{
    char *members = cgroup_read(folder, "cgroup.procs");
    for (char *rest = members; rest;) {
        pid_t pid = (pid_t)strtol(strsep(&rest, "\n"), NULL, 10);
        if (pid > 0)
            visit(pid, context);
    }
    free(members);
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_type != DT_DIR || entry->d_name[0] == '.')
            continue;
        char *inner = memory_format("%s/%s", folder, entry->d_name);
        cgroup_each(inner, visit, context);
        free(inner);
    }
    closedir(entries);
}

bool cgroup_kill(const char *folder)
{
    return cgroup_write(folder, "cgroup.kill", "1");
}

static bool populated(const char *folder)
{
    char *events = cgroup_read(folder, "cgroup.events");
    bool empty = events ? strstr(events, "populated 0") != NULL : errno == ENOENT;
    free(events);
    return !empty;
}

static int remove_folder(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)file;
    (void)walk;
    if (type == FTW_DP)
        rmdir(path);
    return 0;
}

bool cgroup_remove(const char *folder)
{
    if (rmdir(folder) == 0)
        return true;
    if (populated(folder))
        return false;
    nftw(folder, remove_folder, WALK_DESCRIPTORS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    return true;
}

pid_t cgroup_fork_into(int cgroup)
{
    if (cgroup < 0)
        return fork();
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (__u64)cgroup};
    return (pid_t)syscall(SYS_clone3, &arguments, sizeof(arguments));
}

bool cgroup_takes_forks(int cgroup)
{
    pid_t pid = cgroup_fork_into(cgroup);
    if (pid == 0)
        _exit(EXIT_SUCCESS);
    int status;
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}
