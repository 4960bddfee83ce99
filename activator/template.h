/* A template is a program that loads itself once and then forks workers. docs/protocol.md describes
 * its side. Each address forks from at most one template at a time.
 *
 * Moving a process between cgroups takes several times as long as a fork. So a ready template waits
 * in `next_cell`, the cell of its next worker, and that worker is born there. The template then
 * moves to a new cell while the worker is already at work. This is why forks go one at a time. */
#pragma once

#include "activator/process.h"

#include <sys/queue.h>

enum template_state {
    TEMPLATE_LOADING,
    TEMPLATE_READY,
    TEMPLATE_LEAVING, /* its channel is closed */
    TEMPLATE_REAPED,  /* its descendants may not be gone */
    TEMPLATE_OVER,
};

struct template_process {
    const struct setup *setup;
    struct target *target;
    enum template_state state;
    struct process process;
    char *next_cell; /* NULL without cgroups */
    int channel;
    struct event *readable;
    char *stamp;        /* of its program, from the inspection before it started */
    int64_t due;        /* the deadline for being ready, or for having left */
    int64_t idle_since; /* NEVER while its address has workers */
    int64_t reaped_at;
    int holders; /* activations that want a worker of it */
    bool busy;   /* one of them has asked for its fork */
    bool was_ready;
    bool dismissed; /* it leaves through no fault of its own */
    char *failure;  /* otherwise why, once that is known */
    LIST_ENTRY(template_process) in_all;
};

LIST_HEAD(templates, template_process);

/* Returns the template to fork from for `target`, and starts one if there is none or its program
 * or a secret has changed. `variables` is as for process_spawn(). It adds one to `holders`, which
 * the caller subtracts when it is done. */
struct template_process *templates_hold(struct templates *all, const struct setup *setup,
                                        struct target *target, const char *stamp,
                                        char *const *variables, int64_t now, struct error *error);

/* Finds a template by its pid, among those that have not been reaped. */
struct template_process *templates_find(const struct templates *all, pid_t pid);

/* Applies the timeouts, and forgets those that are over. Returns when to call again. */
int64_t templates_review(struct templates *all, int64_t now);

/* Passes on the three descriptors of a fork, without taking them. */
bool template_ask(struct template_process *template, const int descriptors[3], struct error *error);

/* Call this once a worker has taken `next_cell`. It moves the template to a new cell, and fails the
 * template if it cannot. */
void template_move_on(struct template_process *template);

/* Each of these does nothing in a state where it makes no sense. */
void template_dismiss(struct template_process *template, const char *why, int64_t now);
void template_fail(struct template_process *template, const char *reason);
void template_kill(struct template_process *template);

void template_reaped(struct template_process *template, int status, int64_t now);

/* Call this once the template has been reaped and has left no orphans. It returns false while a
 * process still lives in one of its cells. */
bool template_finish(struct template_process *template);
