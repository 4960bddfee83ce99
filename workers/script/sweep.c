#include "workers/script/sweep.h"

#include "common/memory.h"
#include "common/run_file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_NAMED 5

void sweep_open(struct sweeper *sweeper, struct sweep *sweep)
{
    pthread_mutex_lock(&sweeper->lock);
    LIST_INSERT_HEAD(&sweeper->sweeps, sweep, siblings);
    pthread_mutex_unlock(&sweeper->lock);
}

void sweep_close(struct sweeper *sweeper, struct sweep *sweep)
{
    pthread_mutex_lock(&sweeper->lock);
    LIST_REMOVE(sweep, siblings);
    pthread_mutex_unlock(&sweeper->lock);
    free(sweep->leftovers);
}

/* Adds `process` to the run's leftovers if one of its steps left it behind. */
static void note_if_leftover(struct sweep *sweep, const struct process *process)
{
    char *lines = run_file_leftovers(sweep->file), *rest = lines;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *step;
        pid_t id = (pid_t)strtol(line, &step, 10);
        if (*step != ' ' || (id != process->pid && id != process->group && id != process->session))
            continue;
        char *earlier = sweep->leftovers;
        if (sweep->leftover_count++ < MOST_NAMED) {
            sweep->leftovers =
                memory_format("%s%s%s (pid %d) of step \"%s\"", earlier ?: "", earlier ? ", " : "",
                              process->name, process->pid, step + 1);
            free(earlier);
        }
        break;
    }
    free(lines);
}

bool sweep_ask(struct sweeper *sweeper, struct sweep *sweep, pid_t root)
{
    pthread_mutex_lock(&sweeper->lock);
    struct process_tree *tree = &sweep->stopping;
    process_tree_add(tree, root);
    process_tree_refresh(tree);

    bool *waits = memory_zeroed(tree->count + 1);
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *process = &tree->members[i];
        if (!run_file_is_marked(sweep->file, RUN_MARK_CALLING + process->pid))
            continue;
        for (; process && !waits[process - tree->members];
             process = process_tree_find(tree, process->parent))
            waits[process - tree->members] = true;
    }
    bool working = false;
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = &tree->members[i];
        working |= !waits[i];
        if (waits[i] || process->asked)
            continue;
        note_if_leftover(sweep, process);
        process_ask_to_end(process->pid);
        process->asked = true;
    }
    free(waits);
    pthread_mutex_unlock(&sweeper->lock);
    return working;
}

static bool has_grace(const struct sweeper *sweeper, pid_t pid)
{
    const struct sweep *sweep;
    LIST_FOREACH (sweep, &sweeper->sweeps, siblings)
        if (process_tree_find(&sweep->stopping, pid))
            return true;
    return false;
}

/* Any run's sweep may be the first to come upon an orphan, so each run is asked about it. */
static bool kill_orphan(struct sweeper *sweeper, const struct process_tree *asked, pid_t pid)
{
    struct process process;
    if (!process_tree_find(asked, pid) && process_read(pid, &process)) {
        struct sweep *sweep;
        LIST_FOREACH (sweep, &sweeper->sweeps, siblings)
            note_if_leftover(sweep, &process);
    }
    if (kill(pid, SIGKILL) == 0)
        return true;
    waitpid(pid, NULL, WNOHANG);
    return false;
}

/* Returns whether any was killed, in which case its own children have now fallen to the worker.
 * Parents go first, so none lives to report a child's death as a failure. */
static bool end_generation(struct sweeper *sweeper, const struct process_tree *asked)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/self/task/%d/children", getpid());
    FILE *list = fopen(path, "re");
    if (!list)
        return false;

    pid_t *killed = NULL;
    size_t count = 0;
    char *word = NULL;
    size_t capacity = 0;
    while (getdelim(&word, &capacity, ' ', list) > 0) {
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (pid > 0 && !has_grace(sweeper, pid) && kill_orphan(sweeper, asked, pid))
            *APPEND(killed, count) = pid;
    }
    fclose(list);
    for (size_t i = 0; i < count; i++)
        TEMP_FAILURE_RETRY(waitpid(killed[i], NULL, 0));
    free(word);
    free(killed);
    return count > 0;
}

char *sweep_finish(struct sweeper *sweeper, struct sweep *sweep)
{
    pthread_mutex_lock(&sweeper->lock);
    struct process_tree asked = sweep->stopping;
    sweep->stopping = (struct process_tree){0};
    while (end_generation(sweeper, &asked))
        continue;
    process_tree_clear(&asked);
    char *named = sweep->leftovers;
    size_t count = sweep->leftover_count;
    sweep->leftovers = NULL;
    sweep->leftover_count = 0;
    pthread_mutex_unlock(&sweeper->lock);
    if (!named)
        return NULL;

    char more[40] = "";
    if (count > MOST_NAMED)
        snprintf(more, sizeof(more), ", and %zu more", count - MOST_NAMED);
    char *sentence =
        memory_format("the end of the run killed %s%s; what must outlive a run needs a "
                      "service manager, such as systemd-run",
                      named, more);
    free(named);
    return sentence;
}
