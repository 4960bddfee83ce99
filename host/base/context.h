/* What the parts of the host share. Each part keeps its own state private, behind one of these
 * pointers.
 *
 * Callbacks only note what happened and mark what it touched. After each turn of the loop the host
 * settles: runs and pools decide afresh, and all that they queued goes out together. */
#pragma once

#include "config/config.h"

#include <stdbool.h>
#include <sys/types.h>

struct host {
    struct config *config; /* replaced by a reload: keep no pointer into it without a reference */
    pid_t activator;
    struct event_base *base;
    bool skip_time, replay_always;
    bool draining, stopping; /* either way, no run begins and those under way are unloaded */
    bool done;

    struct channels *channels;
    struct storage *storage;
    struct link *link;
    struct peers *peers;
    struct http *http;
    struct pools *pools;
    struct workers *workers;
    struct runs *runs;
    struct lease *lease;
    struct survey *survey;
    struct recovery *recovery;
    struct waiters *waiters;
    struct services *services;
    struct status *status;
    struct backlog *backlog;
    struct quota *quota;
    struct reload *reload;
    struct drain *drain;
    struct crowding *crowding;
    struct logbook *logbook;
    struct sweep *sweep;
    struct schedules *schedules;
    struct purge *purge;
    struct backup *backup;
    struct presence *presence;
};
