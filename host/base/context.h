/* `struct host` is what the parts of the host share. Each part keeps its own state private, behind
 * one of these pointers.
 *
 * Callbacks only note what happened and mark what it touched. After each turn of the loop the host
 * settles: runs and pools decide afresh, and all that they queued goes out together. */
#pragma once

#include "config/config.h"

#include <stdbool.h>
#include <sys/types.h>

#define HOST_CUT_OFF                                                                               \
    "the run_dir or its socket was moved or deleted, so no run begins; stop roused and start it"

struct host {
    struct config *config; /* replaced by a reload: keep no pointer into it without a reference */
    pid_t activator;
    struct event_base *base;
    bool skip_time, manual_clock, replay_always;
    bool draining, stopping; /* either way, no run begins and those under way are unloaded */
    bool restarting;         /* the workers that cannot outlive this host are being stopped */
    bool handing_over; /* to the next host, in a restart: the running steps are left to go on */
    bool done;
    bool cut_off;                /* see HOST_CUT_OFF */
    bool store_known;            /* the store has existed, and the activator knows it */
    const char *restart_failure; /* of the restart that the last host left for, or NULL */

    struct budget *budget;
    struct channels *channels;
    struct store_client *store_client;
    struct tokens *tokens;
    struct activator_link *link;
    struct connections *connections;
    struct http *http;
    struct pools *pools;
    struct works *works;
    struct workers *workers;
    struct runs *runs;
    struct handover *handover;
    struct lease *lease;
    struct poll *poll;
    struct dead_owners *dead_owners;
    struct asks *asks;
    struct waiters *waiters;
    struct services *services;
    struct status *status;
    struct backlog_history *backlog;
    struct connection_limit *connection_limit;
    struct reload *reload;
    struct program_changes *program_changes;
    struct restart *restart;
    struct succession *succession;
    struct drain *drain;
    struct advance *advance;
    struct worker_fairness *fairness;
    struct run_grants *run_grants;
    struct run_log *run_log;
    struct folder_cleanup *folder_cleanup;
    struct schedules *schedules;
    struct added_schedules *added_schedules;
    struct purge *purge;
    struct sources *sources;
    struct backup *backup;
    struct checks *checks;
    struct check_workers *check_workers;
    struct heartbeat *heartbeat;
    struct own_socket *own_socket;
};

/* Whether this machine begins runs. It does not while it drains, stops, restarts or is cut off. */
static inline bool host_takes_work(const struct host *host)
{
    return !host->draining && !host->stopping && !host->handing_over && !host->cut_off;
}
