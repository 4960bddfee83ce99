#include "activator/descendants.h"

#include "common/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAT_HEAD_BYTES 128

struct kin {
    pid_t pid, parent;
};

/* The file begins "PID (NAME) S PARENT", and the name may itself hold brackets. */
static pid_t parent_of(pid_t pid)
{
    char *path = memory_format("/proc/%d/stat", pid), head[STAT_HEAD_BYTES + 1] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return 0;
    const char *name_end = read(fd, head, STAT_HEAD_BYTES) > 0 ? strrchr(head, ')') : NULL;
    close(fd);
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

void descendants_each(pid_t ancestor, void (*visit)(pid_t pid, void *context), void *context)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    struct kin *all = NULL;
    size_t count = 0;
    *APPEND(all, count) = (struct kin){.pid = ancestor};
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != ancestor)
            *APPEND(all, count) = (struct kin){pid, parent_of(pid)};
    }
    closedir(processes);
    /* Those that have been found gather at the front, and each is then searched for children. */
    for (size_t searched = 0, found = 1; searched < found; searched++) {
        for (size_t i = found; i < count; i++) {
            struct kin candidate = all[i];
            if (candidate.parent != all[searched].pid)
                continue;
            all[i] = all[found];
            all[found++] = candidate;
            visit(candidate.pid, context);
        }
    }
    free(all);
}
