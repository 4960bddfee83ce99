#include "common/process_tree.h"

#include "common/kin.h"
#include "common/memory.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, counted from 1. */
enum {
    FIELD_PARENT = 4,
    FIELD_GROUP = 5,
    FIELD_SESSION = 6,
    FIELD_THREADS = 20,
    FIELD_STARTED = 22,
};

bool process_read(pid_t pid, struct process *process)
{
    char path[32], line[1024];
    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof(line) - 1, file)] = '\0';
    fclose(file);
    const char *name = strchr(line, '(');
    char *rest = strrchr(line, ')');
    if (!name || !rest || strlen(rest) < strlen(") Z"))
        return false;

    *process = (struct process){.pid = pid};
    snprintf(process->name, sizeof(process->name), "%.*s", (int)(rest - name - 1), name + 1);
    bool zombie = rest[2] == 'Z' || rest[2] == 'X';
    rest += strlen(") Z");
    long long fields[FIELD_STARTED + 1];
    for (int i = FIELD_PARENT; i <= FIELD_STARTED; i++)
        fields[i] = strtoll(rest, &rest, 10);
    process->parent = (pid_t)fields[FIELD_PARENT];
    process->group = (pid_t)fields[FIELD_GROUP];
    process->session = (pid_t)fields[FIELD_SESSION];
    process->started = (unsigned long long)fields[FIELD_STARTED];
    /* A process whose first thread has ended looks like a zombie while its others still run. */
    return !zombie || fields[FIELD_THREADS] > 1;
}

struct process *process_tree_find(const struct process_tree *tree, pid_t pid)
{
    for (size_t i = 0; tree && i < tree->count; i++)
        if (tree->members[i].pid == pid)
            return &tree->members[i];
    return NULL;
}

void process_tree_add(struct process_tree *tree, pid_t pid)
{
    struct process process;
    if (process_tree_find(tree, pid) || !process_read(pid, &process))
        return;
    const struct process *parent = process_tree_find(tree, process.parent);
    process.asked = parent && parent->asked;
    *APPEND(tree->members, tree->count) = process;
}

static void add_children(struct process_tree *tree, pid_t parent, const struct process_tree *spared,
                         struct kin_census *census)
{
    size_t count;
    pid_t *children = kin_children(parent, census, &count);
    for (size_t i = 0; i < count; i++)
        if (!process_tree_find(spared, children[i]))
            process_tree_add(tree, children[i]);
    free(children);
}

void process_tree_add_children(struct process_tree *tree, pid_t parent,
                               const struct process_tree *spared)
{
    struct kin_census census = {0};
    add_children(tree, parent, spared, &census);
    free(census.entries);
}

void process_tree_refresh(struct process_tree *tree)
{
    struct process_tree fresh = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct process *known = &tree->members[i];
        struct process now;
        if (process_read(known->pid, &now) && now.started == known->started) {
            now.asked = known->asked;
            *APPEND(fresh.members, fresh.count) = now;
        }
    }
    struct kin_census census = {0};
    for (size_t i = 0; i < fresh.count; i++)
        add_children(&fresh, fresh.members[i].pid, NULL, &census);
    free(census.entries);
    process_tree_clear(tree);
    *tree = fresh;
}

void process_ask_to_end(pid_t pid)
{
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
}

bool process_tree_kill(const struct process_tree *tree)
{
    bool any = false;
    for (size_t i = 0; i < tree->count; i++)
        if (tree->members[i].pid != getpid())
            any |= kill(tree->members[i].pid, SIGKILL) == 0;
    return any;
}

void process_tree_clear(struct process_tree *tree)
{
    free(tree->members);
    *tree = (struct process_tree){0};
}
