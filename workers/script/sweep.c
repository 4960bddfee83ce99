#include "workers/script/sweep.h"

#include "common/kin.h"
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

void sweep_before_command(struct sweeper *sweeper, struct sweep *sweep)
{
    sweep->launching = !sweeper->kin_are_listed;
    if (sweep->launching)
        pthread_mutex_lock(&sweeper->lock);
}

void sweep_note_command(struct sweeper *sweeper, struct sweep *sweep, pid_t pid)
{
    if (sweeper->kin_are_listed)
        return;
    if (!sweep->launching)
        pthread_mutex_lock(&sweeper->lock);
    sweep->launching = false;
    sweep->command = pid;
    pthread_mutex_unlock(&sweeper->lock);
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

static bool is_spared(const struct sweeper *sweeper, pid_t pid)
{
    const struct sweep *sweep;
    LIST_FOREACH (sweep, &sweeper->sweeps, siblings)
        if (sweep->command == pid || process_tree_find(&sweep->stopping, pid))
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

/* Orphans fall to the main thread. Where the kernel does not tell threads apart, the result also
 * has the runs' own commands. */
static pid_t *find_orphans(const struct sweeper *sweeper, size_t *count)
{
    if (sweeper->kin_are_listed)
        return kin_children_of_thread(getpid(), getpid(), count);
    struct kin_census census = {0};
    pid_t *children = kin_children(getpid(), &census, count);
    free(census.entries);
    return children;
}

/* Returns whether any was killed, in which case its own children have now fallen to the worker.
 * Parents go first, so none lives to report a child's death as a failure. */
static bool end_generation(struct sweeper *sweeper, const struct process_tree *asked)
{
    size_t count, killed = 0;
    pid_t *orphans = find_orphans(sweeper, &count);
    for (size_t i = 0; i < count; i++)
        if (!is_spared(sweeper, orphans[i]) && kill_orphan(sweeper, asked, orphans[i]))
            orphans[killed++] = orphans[i];
    for (size_t i = 0; i < killed; i++)
        TEMP_FAILURE_RETRY(waitpid(orphans[i], NULL, 0));
    free(orphans);
    return killed > 0;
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
