/* A run: one stretch of an instance in a worker, from its load until its lock is released.
 *
 * The lock outlives the run's processes. It is released only once the worker has said that nothing
 * of the run is left, or the worker itself is gone. */
#pragma once

#include "host/engine/worker.h"
#include "host/flow/flow.h"

enum run_state {
    RUN_LIVE,
    RUN_STOPPING,  /* its token is revoked, and the worker has yet to say `ended` */
    RUN_FINISHING, /* its last save is under way, and the reply to `finish` waits for it */
    RUN_OVER,
};

struct run {
    struct host *host;
    struct worker *worker;
    enum run_state state;
    char token[ID_SIZE];
    char *id;
    store_row row;
    int64_t fence;
    bool apart;

    struct flow *flow; /* NULL unless live */
    struct call_list calls;
    struct call *finish;

    int64_t serial;
    struct save *newest_save; /* NULL when none is under way */
    enum instance_status saved_status;
    int64_t saved_timer;
    bool standing_stale; /* the store may have changed the status by itself */
    bool awaits_messages;
    bool progressed; /* it has recorded something */
    size_t replayed; /* the records that it was loaded with */

    int64_t signal; /* the last that the flow has been given */
    bool fetching, fetch_again;
    bool suspend_asked, unload_asked;

    bool draining;
    int64_t saved_at, idle_since, stop_by; /* monotonic */
    struct timer *timer;

    /* How the lock is to be released. RELEASE_NONE leaves it to the dropping of the owner. */
    enum store_release release;
    struct standing standing;
    char *crash;

    bool marked;
    int references;
    TAILQ_ENTRY(run) in_worker;
    TAILQ_ENTRY(run) in_marked;
};

void runs_open(struct host *host);
void runs_close(struct host *host);

/* Those whose release has yet to commit count too. */
size_t runs_count(const struct host *host);

/* Takes the instance out of `loaded`. */
void run_begin(struct worker *worker, struct store_loaded *loaded, bool apart);

/* A live or stopping run, and a live one; or NULL. */
struct run *run_by_token(const struct host *host, const char *token);
struct run *run_by_row(const struct host *host, store_row row);

struct run *run_ref(struct run *run);
void run_unref(struct run *run);

/* Has the run, or every run, decide afresh when the host settles. */
void run_mark(struct run *run);
void runs_review(struct host *host);

/* True if any run was marked. */
bool runs_settle(struct host *host);

/* Where the instance stands now. Only for a live run. */
void run_standing(const struct run *run, struct standing *standing);

/* Saves what a live run has decided, revokes its token and tells the worker to end it. `crash` is
 * the reason for RELEASE_CRASH. If the flow turns out to be over, that outcome stands instead. Does
 * nothing to a run that is not live. */
void run_stop(struct run *run, enum store_release release, const char *crash);

/* Nothing of the run is left executing: releases its lock and its slot. */
void run_ended(struct run *run);

/* For save.c: the last reply to `finish` has been decided, and later, sent. */
void run_finishing(struct run *run);
void run_finished(struct run *run);

/* The worker is dying: stops its runs. Then it is gone: ends them. */
void runs_revoke(struct worker *worker);
void runs_worker_gone(struct worker *worker);
