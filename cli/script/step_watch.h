/* Guards the tries and cleanups of one `rouse step`: keeps their timeout, passes their progress on,
 * and ends the whole tree of one that fails or is stopped.
 *
 * The process becomes a subreaper, so whatever a try starts stays below it. It must have no other
 * thread. */
#pragma once

#include "cli/script/step_link.h"
#include "common/command.h"
#include "common/process_tree.h"

struct step_watch {
    struct command_guard guard;
    struct step_link *link;
    const char *name;
    int64_t timeout, kill_grace;
    bool ready;      /* the fields down to `spared` have been set, which replay never needs */
    int progress[2]; /* a pipe: see progress.h */
    int deaths;      /* a signalfd for SIGCHLD */
    struct process_tree spared; /* children that are not the running code's */
    /* Of the running code: */
    pid_t pid;
    int64_t deadline;
    bool stopping;
    int64_t kill_at;
    int64_t scan_at;
    struct process_tree tree;
    char *cause;
};

void step_watch_init(struct step_watch *watch, const struct invocation *invocation,
                     struct step_link *link);
void step_watch_clear(struct step_watch *watch);

/* Call these around each command_run(), and give it the guard. */
struct command_guard *step_watch_begin(struct step_watch *watch);
void step_watch_end(struct step_watch *watch, bool succeeded);
