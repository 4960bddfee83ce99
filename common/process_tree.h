/* The processes below one or more others, whatever group or session they have moved to. A process
 * that has been seen stays a member when its parent dies. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent, group, session;
    unsigned long long started; /* with the pid, it names one process for ever */
    char name[16];
    bool asked; /* it has had SIGTERM, or was started by one that had */
};

/* A zeroed tree is empty. Parents come before their children. */
struct process_tree {
    struct process *members;
    size_t count;
};

/* False if it has ended, even if nobody has reaped it yet. */
bool process_read(pid_t pid, struct process *process);

void process_tree_add(struct process_tree *tree, pid_t pid);

/* Adds the children of all of `parent`'s threads, but for the members of `spared`, which may be
 * NULL. */
void process_tree_add_children(struct process_tree *tree, pid_t parent,
                               const struct process_tree *spared);

/* Drops the members that have ended, and adds the descendants of the rest. */
void process_tree_refresh(struct process_tree *tree);

/* NULL if it is not a member. */
struct process *process_tree_find(const struct process_tree *tree, pid_t pid);

/* Sends SIGTERM, and SIGCONT in case it is stopped. A negative `pid` is a process group. */
void process_ask_to_end(pid_t pid);

/* Sends SIGKILL, parents first, so that none lives to report a child's death. Returns whether any
 * took it: one that may not be signalled, such as a child of sudo, is left. It spares the caller.
 */
bool process_tree_kill(const struct process_tree *tree);

void process_tree_clear(struct process_tree *tree);
