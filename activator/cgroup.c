#include "activator/cgroup.h"

#include "common/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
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

int cgroup_create(const char *folder)
{
    return mkdir(folder, 0755) == 0 ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

static int open_control(const char *folder, const char *name, int mode)
{
    char *path = memory_format("%s/%s", folder, name);
    int fd = open(path, mode | O_CLOEXEC);
    free(path);
    return fd;
}

bool cgroup_kill(const char *folder)
{
    int fd = open_control(folder, "cgroup.kill", O_WRONLY);
    if (fd < 0)
        return false;
    bool written = write(fd, "1", 1) == 1;
    close(fd);
    return written;
}

static bool populated(const char *folder)
{
    int fd = open_control(folder, "cgroup.events", O_RDONLY);
    if (fd < 0)
        return errno != ENOENT;
    char events[128] = "";
    bool empty = read(fd, events, sizeof(events) - 1) > 0 && strstr(events, "populated 0");
    close(fd);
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
