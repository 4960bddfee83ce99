/* One run of a script: starts it, reports how it ended, and leaves none of its processes behind. */
#pragma once

#include "workers/c/run.h"
#include "workers/script/sweep.h"

struct script {
    char *const *argv;
    const char *stored; /* or NULL; in place of `argv`, the folder of each instance's command */
    struct sweeper sweeper;
};

/* A session's `execute`, with a struct script as its argument. This process must be a subreaper. */
void script_execute(struct run *run, void *argument);
