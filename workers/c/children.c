#include "workers/c/children.h"

#include "common/memory.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A step that starts a new child whenever one dies must not hold up the exit for ever. */
#define MOST_GENERATIONS 256

/* Returns whether any was killed, in which case its own children have now fallen to us. */
static bool end_generation(long thread)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/task/%ld/children", thread);
    FILE *list = fopen(path, "re");
    if (!list)
        return false;

    pid_t *killed = NULL;
    size_t count = 0;
    char *word = NULL;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, ' ', list) > 0) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (pid > 0 && kill(pid, SIGKILL) == 0)
            *APPEND(killed, count) = pid;
        else if (pid > 0)
            waitpid(pid, NULL, WNOHANG);
    }
    fclose(list);
    for (size_t i = 0; i < count; i++)
        TEMP_FAILURE_RETRY(waitpid(killed[i], NULL, 0));
    free(word);
    free(killed);
    return count > 0;
}

static bool end_generation_of_all(void)
{
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return false;
    bool any = false;
    for (const struct dirent *entry; (entry = readdir(threads));)
        any |= end_generation(strtol(entry->d_name, NULL, 10));
    closedir(threads);
    return any;
}

void children_end_all(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* A child that its own thread reaps first is not seen, but its orphans are, one look later. */
    int quiet = 0;
    for (int i = 0; i < MOST_GENERATIONS && quiet < 2; i++)
        quiet = end_generation_of_all() ? 0 : quiet + 1;
}
