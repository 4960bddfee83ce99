/* Turns a plain command into a workflow of one step.
 *
 * The workflow's program is `rouse step` itself, so no script is written and no shell stands
 * between the worker and the step. The step's output goes to the log, and the instance's input is
 * on its stdin. Its arguments are not compared on replay, so a command can be mended and retried.
 */
#pragma once

#include "common/words.h"

#include <stdbool.h>

/* The `service` in the address of an instance that runs its type's `command`. */
#define JOB_SERVICE "(command)"
/* The step's name, which journals hold. */
#define JOB_STEP "command"
/* If this is set, the step keeps its stdout apart from its stderr on their way to the log. */
#define JOB_APART_VARIABLE "ROUSE_STDOUT_APART"
/* What runs shell text when a service names no `shell`. */
#define JOB_SHELL "/bin/sh -euc"
/* The longest shell text: half of what Linux allows for one argument. */
#define JOB_COMMAND_BYTES ((size_t)64 << 10)

struct job {
    const char *rouse; /* the path of that program */
    char *const *argv; /* the command, ended by NULL */
    int retries;
    bool once; /* excludes `retries` */
};

/* Adds the workflow's command line to `words`. The script worker runs it like any script. */
void job_add_words(struct words *words, const struct job *job);
