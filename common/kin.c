#include "common/kin.h"

#include "common/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_BYTES 64
#define STAT_HEAD_BYTES 128

/* The next of a folder's entries that is a number, or 0 at its end. */
static pid_t next_id(DIR *folder)
{
    pid_t id = 0;
    for (const struct dirent *entry; id <= 0 && (entry = readdir(folder));)
        id = (pid_t)strtol(entry->d_name, NULL, 10);
    return id;
}

/* The file begins "PID (NAME) S PARENT", and the name may itself hold brackets. */
static pid_t parent_of(pid_t pid)
{
    char path[PATH_BYTES], head[STAT_HEAD_BYTES + 1] = "";
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;
    const char *name_end = read(fd, head, STAT_HEAD_BYTES) > 0 ? strrchr(head, ')') : NULL;
    close(fd);
    return name_end ? (pid_t)strtol(name_end + strlen(") S"), NULL, 10) : 0;
}

void kin_take_census(struct kin_census *census)
{
    DIR *processes = opendir("/proc");
    if (!processes)
        return;
    for (pid_t pid; (pid = next_id(processes));)
        *APPEND(census->entries, census->count) = (struct kin_entry){pid, parent_of(pid)};
    closedir(processes);
}

bool kin_are_listed(void)
{
    return access("/proc/thread-self/children", F_OK) == 0 || errno != ENOENT;
}

static pid_t *add_listed(pid_t *children, size_t *count, pid_t parent, pid_t thread)
{
    char path[PATH_BYTES];
    snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, thread);
    FILE *list = fopen(path, "re");
    if (!list)
        return children;
    char *word = NULL;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, ' ', list) > 0) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (pid > 0)
            *APPEND(children, *count) = pid;
    }
    free(word);
    fclose(list);
    return children;
}

pid_t *kin_children_of_thread(pid_t parent, pid_t thread, size_t *count)
{
    *count = 0;
    return add_listed(NULL, count, parent, thread);
}

pid_t *kin_children(pid_t parent, struct kin_census *census, size_t *count)
{
    pid_t *children = NULL;
    *count = 0;
    if (!census->entries && !kin_are_listed())
        kin_take_census(census);
    if (census->entries) {
        for (size_t i = 0; i < census->count; i++)
            if (census->entries[i].parent == parent)
                *APPEND(children, *count) = census->entries[i].pid;
        return children;
    }

    char path[PATH_BYTES];
    snprintf(path, sizeof(path), "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return NULL;
    for (pid_t thread; (thread = next_id(threads));)
        children = add_listed(children, count, parent, thread);
    closedir(threads);
    return children;
}
